- insert:
    - id: wish-redact-secrets
      name: ./plugin.py
