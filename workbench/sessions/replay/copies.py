"""Scratch copies of a workspace and of a home."""

from __future__ import annotations

import json
import os
import shutil
from collections.abc import Collection
from pathlib import Path

from runtime import CordisError
from runtime.profiles import PATCH_FILE
from workbench.confined.storage import STORAGE_FILE

MAX_COPY_BYTES = 4 << 30
COPIED = ("wishes", "genie", STORAGE_FILE, f"{STORAGE_FILE}-wal")
LINKED = ("profiles", "packages")
"""Starting a tree only reads these."""


class Copier:
    def __init__(
        self, source: Path, target: Path, left_out: Collection[Path] = (), *, links: bool = True
    ) -> None:
        """Without `links`, what a link leads to is copied in its place."""
        self._source, self._target = source, target
        self._left_out = set(left_out)
        self._links = links
        self._room = MAX_COPY_BYTES
        self.unreadable = 0

    def copy(self, name: Path = Path()) -> None:
        """Sockets, pipes and devices are left out."""
        source, target = self._source / name, self._target / name
        if source in self._left_out:
            return
        try:
            if self._links and source.is_symlink():
                target.symlink_to(self._link(source))
            elif source.is_dir():
                target.mkdir(0o700)
                for child in os.listdir(source):
                    self.copy(name / child)
                shutil.copymode(source, target)
            elif source.is_file():
                self._make_room(source.stat().st_size)
                shutil.copy2(source, target)
        except (PermissionError, FileNotFoundError):
            self.unreadable += 1

    def _link(self, source: Path) -> str:
        """What it led to in the original, it leads to in the copy."""
        written, real = os.readlink(source), Path(os.path.realpath(source))
        if not real.is_relative_to(self._source):
            return str(real)
        lexical = Path(os.path.normpath(source.parent / written))
        if os.path.isabs(written) or not lexical.is_relative_to(self._source):
            return str(self._target / real.relative_to(self._source))
        return written

    def _make_room(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise CordisError(
                f"{self._source} holds over {MAX_COPY_BYTES >> 30} GB, too much to copy for a replay."
            )


def copy_home(home: Path, target: Path) -> list[Path]:
    """Without keys or logs. Returns the home's patch, which stays where its relative paths hold."""
    target.mkdir(0o700)
    for name in COPIED:
        # No sandbox stands between the wish store and the original that a link would lead to.
        Copier(home / name, target / name, links=False).copy()
    for name in LINKED:
        if (home / name).exists():
            (target / name).symlink_to(home / name)
    return [home / PATCH_FILE] if os.path.lexists(home / PATCH_FILE) else []


def move_wishes(home: Path, workspace: Path, copy: Path, *, with_host: bool) -> list[str]:
    """In a scratch home, have the workspace's wishes apply in its copy. Returns those that are left out."""
    path, left_out = home / "genie" / "index.json", []
    if not path.exists():
        return []
    try:
        index = json.loads(path.read_bytes())
        for name, entry in index["wishes"].items():
            for grant in entry["grants"]:
                if grant["workspace"] and workspace.is_relative_to(grant["workspace"]):
                    grant["workspace"] = str(copy)
                in_force = grant["hash"] == entry["approved"] and not entry["revoked"]
                if in_force and "host" in grant["permissions"] and not with_host:
                    entry["revoked"] = True
                    left_out.append(f"wish-{name}")
    except (ValueError, LookupError, TypeError, AttributeError):
        raise CordisError("The wishes' index cannot be read. See `workbench wish list`.") from None
    path.write_text(json.dumps(index))
    return left_out
