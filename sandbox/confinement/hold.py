"""Track whether a running sandbox still holds its layout.

A mount sits on one file. When the host replaces that file, as `git config` does, the mount is gone and
the new file is writable. Landlock's rules sit on files too, so a replaced ~/.gitconfig is unreadable.
"""

import os
from contextlib import suppress

from sandbox.confinement.backend import Backend
from sandbox.confinement.layout import Layout, real
from sandbox.confinement.paths import identity
from sandbox.confinement.site import Site


class Hold:
    """Made just before the sandbox starts."""

    def __init__(self, site: Site, backend: Backend, layout: Layout) -> None:
        self._backend = backend.name
        self._layout = layout
        self._covered: list[str] = []
        self._tracked: list[str] = []
        if backend.name == "bubblewrap":
            _provide_mount_points(site, layout)
            self._covered = [path for path in layout.hidden if layout.view.inherited(path) != "none"]
            self._tracked = list(layout.guarded)
        elif backend.name == "landlock":
            self._tracked = real(layout.workspace.repositories.user_configs)
        self._descriptors: list[int] = []
        self._identities = {path: self._pin(path) for path in self._covered + self._tracked}
        self._links = {path for path in layout.guarded if os.path.realpath(path) != path}

    def _pin(self, path: str) -> tuple[int, int] | None:
        """Keep the file open, so that its replacement cannot be given the same inode number."""
        with suppress(OSError):
            self._descriptors.append(os.open(path, os.O_PATH | os.O_NOFOLLOW))
        return identity(path)

    def _moved(self, path: str) -> bool:
        return identity(path) != self._identities[path]

    def exposes_secrets(self) -> bool:
        """Whether a hidden path has come into sight. Nothing more may run in this sandbox then."""
        return any(map(self._moved, self._covered))

    def is_outdated(self, layout: Layout) -> bool:
        """Whether a new sandbox would hold more, or hinder less."""
        remounts = self._backend in ("bubblewrap", "seatbelt") and layout.guarded != self._layout.guarded
        return remounts or any(map(self._moved, self._tracked))

    def unheld(self, layout: Layout) -> dict[str, str]:
        """The guarded paths that the kernel does not keep from being changed."""
        return {path: anchor for path, anchor in layout.guarded.items() if not self._holds(path)}

    def _holds(self, path: str) -> bool:
        if path not in self._layout.guarded or path in self._links:
            return False
        if self._backend == "bubblewrap":
            return self._identities[path] is not None and not self._moved(path)
        return self._backend == "seatbelt"

    def close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())


def _provide_mount_points(site: Site, layout: Layout) -> None:
    for path in layout.inside:
        if layout.view.inherited(path) == "write":
            site.placeholders.provide(path)
    for path, anchor in layout.guarded.items():
        if path in (f"{anchor}/commondir", f"{anchor}/hooks") and os.path.isdir(anchor):
            site.placeholders.provide(path)
