"""The append-only log, and what is derived from it."""
