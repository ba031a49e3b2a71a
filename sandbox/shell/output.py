"""Keep a command's output within bounds: its head and tail in memory, the rest in a capped file."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from itertools import count

HEAD_BYTES = 15_000
TAIL_BYTES = 15_000
MAX_SPILL_BYTES = 64 << 20
MAX_SPILL_FILES = 8
LIVE_SECONDS = 0.1
LIVE_BYTES = 8_000
"""A watcher gets at most this much in every LIVE_SECONDS: the latest."""
LEFT_OUT = b"\n[...]\n"


class Spills:
    """Makes spill files, and removes the oldest so that they do not fill the disk."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._numbers = count(1)
        self._paths: deque[str] = deque()

    def create(self) -> tuple[str, int]:
        if len(self._paths) == MAX_SPILL_FILES:
            with suppress(OSError):
                os.unlink(self._paths.popleft())
        while True:  # Numbered, so that a replay gives the same names. Other shells share the folder.
            path = f"{self._folder}/output-{next(self._numbers)}.txt"
            with suppress(FileExistsError):
                file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
                self._paths.append(path)
                return path, file


class Live:
    """Passes output on while the command runs. One that ends within LIVE_SECONDS sends nothing."""

    def __init__(self, send: Callable[[bytes], None]) -> None:
        self._send = send
        self._waiting = b""
        self._due = time.monotonic() + LIVE_SECONDS

    def add(self, chunk: bytes) -> None:
        self._waiting += chunk
        if len(self._waiting) > LIVE_BYTES:
            self._waiting = LEFT_OUT + self._waiting[len(LEFT_OUT) - LIVE_BYTES :]

    def flush(self) -> float | None:
        """Send what is due. Returns the seconds until more is, or None if nothing waits."""
        if not self._waiting:
            return None
        if (now := time.monotonic()) < self._due:
            return self._due - now
        self._send(self._waiting)
        self._waiting, self._due = b"", now + LIVE_SECONDS
        return None


class Output:
    def __init__(self, spills: Spills, live: Live | None = None) -> None:
        self.live = live
        self._spills = spills
        self._kept = bytearray()
        self._total = 0
        self._spill: tuple[str, int] | None = None
        self._spilled = 0

    def add(self, chunk: bytes) -> None:
        if self.live:
            self.live.add(chunk)
        was_whole = self._total == len(self._kept)
        self._total += len(chunk)
        self._kept += chunk
        if len(self._kept) <= HEAD_BYTES + TAIL_BYTES:
            return
        with suppress(OSError):  # a full disk costs the spill file, not the command
            if was_whole:
                self._spill = self._spills.create()
            unsaved = (self._kept if was_whole else chunk)[: MAX_SPILL_BYTES - self._spilled]
            if self._spill and unsaved:
                self._spilled += os.write(self._spill[1], unsaved)
        del self._kept[HEAD_BYTES:-TAIL_BYTES]

    def finish(self) -> bytes:
        if self._total == len(self._kept):
            return bytes(self._kept)
        where = ""
        if self._spill:
            os.close(self._spill[1])
            part = (
                "the whole output is" if self._spilled == self._total else f"the first {self._spilled:,} are"
            )
            where = f"; {part} in {self._spill[0]}"
        marker = f"\n[{self._total - len(self._kept):,} of {self._total:,} bytes left out{where}]\n"
        return bytes(self._kept[:HEAD_BYTES] + os.fsencode(marker) + self._kept[HEAD_BYTES:])
