"""The web app. `service` is its registry, `server` its app, and each view is a plugin."""
