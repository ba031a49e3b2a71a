- insert:
    - id: wish-notes
      name: ./plugin.py
