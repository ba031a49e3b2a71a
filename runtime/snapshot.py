"""Files as they were when first read, so that what is checked, shown and run is the same bytes."""

from __future__ import annotations

import errno
import os
from pathlib import Path

MAX_FILE_BYTES = 8 << 20


class Snapshot:
    def __init__(self, earlier: Snapshot | None = None) -> None:
        self._found: dict[Path, bytes | OSError] = {}
        self._resolved: dict[Path, Path] = {}
        self._earlier = earlier._found if earlier else {}

    @property
    def paths(self) -> list[Path]:
        """Every file that was asked for, also those that were not there."""
        return list(self._found)

    def read(self, path: Path) -> bytes:
        if path not in self._found:
            try:
                self._found[path] = self._fetch(path)
            except OSError as error:
                self._found[path] = error
        if isinstance(found := self._found[path], OSError):
            raise found
        return found

    def get(self, path: Path) -> bytes | None:
        try:
            return self.read(path)
        except OSError:
            return None

    def resolve(self, path: Path) -> Path:
        """Where its symlinks led when this was first asked."""
        return self._resolved.setdefault(path, Path(os.path.realpath(path)))

    def changes_from(self, old: Snapshot) -> dict[Path, tuple[bytes | None, bytes | None]]:
        """The bytes before and after, for each file here that `old` lacks or has otherwise."""
        pairs = {
            path: (old.get(path) if path in old._found else None, self.get(path)) for path in self._found
        }
        return {path: (before, after) for path, (before, after) in pairs.items() if before != after}

    def redirected_from(self, old: Snapshot) -> list[Path]:
        """The paths whose symlinks now lead somewhere else."""
        return [path for path, real in self._resolved.items() if old._resolved.get(path, path) != real]

    def is_stale(self) -> bool:
        """Whether the disk has changed since. Sizes and times can miss an edit, so this compares bytes."""
        now = Snapshot(self)
        return any(now.get(path) != self.get(path) for path in self._found)

    def _fetch(self, path: Path) -> bytes:
        if path in self._earlier and path.exists() and not path.is_file():
            # A pipe, as in `--patch <(...)`, can be read only once.
            if isinstance(earlier := self._earlier[path], OSError):
                raise earlier
            return earlier
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, f"it is larger than {MAX_FILE_BYTES >> 20} MB")
        return data
