- insert:
    - id: wish-github-issues
      name: ./plugin.py
