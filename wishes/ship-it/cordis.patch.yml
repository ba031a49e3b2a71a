- insert:
    - id: wish-ship-it
      name: ./plugin.py
