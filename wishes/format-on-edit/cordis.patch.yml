- insert:
    - id: wish-format-on-edit
      name: ./plugin.py
