"""The Chat view, and the `conversations` service under it."""
