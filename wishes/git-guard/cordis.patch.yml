- insert:
    - id: wish-git-guard
      name: ./plugin.py
