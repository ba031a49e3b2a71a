"""Waiting until one of some files may have changed."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

# An editor's save is several steps, and between them the file may be empty or gone.
QUIET_SECONDS = 0.15
CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent, events.FileDeletedEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]


class Watcher(events.FileSystemEventHandler):
    """It watches folders, so it also sees a file that is made later or is replaced by a rename."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._stirred = asyncio.Event()
        self._relevant: frozenset[Path] = frozenset()
        self._observer = Observer()
        self._observer.start()

    def follow(self, files: Iterable[Path]) -> None:
        """Watch these in place of the earlier ones. Raises OSError at the system's limit on watches."""
        paths = {form for file in files for form in _forms(file)}
        self._relevant = frozenset({*paths, *(folder for path in paths for folder in path.parents)})
        self._observer.unschedule_all()
        for folder in {next(filter(os.path.isdir, path.parents)) for path in paths}:
            self._observer.schedule(self, str(folder), event_filter=CHANGES)

    async def stirred(self) -> None:
        await self._stirred.wait()

    async def quiet(self) -> None:
        while True:
            self._stirred.clear()
            await asyncio.sleep(QUIET_SECONDS)
            if not self._stirred.is_set():
                return

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        if any(Path(os.fsdecode(path)) in self._relevant for path in (event.src_path, event.dest_path)):
            self._loop.call_soon_threadsafe(self._stirred.set)


def _forms(file: Path) -> tuple[Path, Path]:
    """If it is a symlink, either the link or its target may change."""
    return Path(os.path.realpath(file.parent), file.name), Path(os.path.realpath(file))
