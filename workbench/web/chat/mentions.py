"""Completing `@` with the paths of the workspace's files. No file is opened, and no link is followed."""

from __future__ import annotations

import asyncio
import heapq
import os
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

MAX_FILES = 200_000
MAX_WALK_SECONDS = 2.0
MAX_MATCHES = 12
FRESH_SECONDS = 10.0
SKIPPED = frozenset({"node_modules", "__pycache__", "venv", "target"})
"""Folders of generated files. Hidden folders are skipped too."""


class Mentions:
    def __init__(self, workspace: Path, home: Path) -> None:
        self._workspace = workspace
        self._home = str(home)
        self._paths: list[str] = []
        self._listed_at = -FRESH_SECONDS
        self._one_at_a_time = asyncio.Lock()

    async def matching(self, query: str) -> list[str]:
        async with self._one_at_a_time:
            if time.monotonic() - self._listed_at >= FRESH_SECONDS:
                self._paths = await asyncio.to_thread(self._walk)
                self._listed_at = time.monotonic()
            return await asyncio.to_thread(self._best, query.lower())

    def _walk(self) -> list[str]:
        """Level by level, so that what a limit cuts off is the deepest."""
        paths: list[str] = []
        folders, deadline = deque([""]), time.monotonic() + MAX_WALK_SECONDS
        while folders and len(paths) < MAX_FILES and time.monotonic() < deadline:
            folder = folders.popleft()
            with suppress(OSError), os.scandir(self._workspace / folder) as entries:
                for entry in entries:
                    if not entry.name.isprintable():
                        continue
                    if not entry.is_dir(follow_symlinks=False):
                        paths.append(folder + entry.name)
                    elif entry.name[0] != "." and entry.name not in SKIPPED and entry.path != self._home:
                        folders.append(f"{folder}{entry.name}/")
        return paths

    def _best(self, query: str) -> list[str]:
        def rank(path: str) -> tuple[bool, bool, int, str]:
            name = path.rpartition("/")[2].lower()
            return not name.startswith(query), query not in name, len(path), path

        return heapq.nsmallest(MAX_MATCHES, (path for path in self._paths if query in path.lower()), rank)
