"""The Landlock versions at which it learns something that we rely on."""

SCOPED_ABI = 6
"""Signals and abstract unix sockets stay inside the sandbox."""

UNIX_SOCKET_ABI = 9
"""So do unix sockets that have a path."""
