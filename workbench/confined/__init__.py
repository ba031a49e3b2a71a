"""Plugins that run in worker processes, the services made for them, and their tests."""
