- insert:
    - id: wish-tool-stats
      name: ./plugin.py
