"""Reading a line from standard input without blocking the event loop."""

from __future__ import annotations

import asyncio
import os
import termios
from contextlib import suppress

from runtime.callables import release

STDIN = 0


class Keyboard:
    """The reader that came last gets the input, so a question can break into a prompt."""

    def __init__(self) -> None:
        self._waiting: list[asyncio.Future[None]] = []

    async def readable(self) -> None:
        loop = asyncio.get_running_loop()
        ready: asyncio.Future[None] = loop.create_future()
        with suppress(PermissionError):  # An ordinary file cannot be watched, and is always ready.
            loop.add_reader(STDIN, release, ready)
            self._waiting.append(ready)
            try:
                await ready
            finally:
                self._waiting.remove(ready)
                loop.remove_reader(STDIN)
                if self._waiting:
                    loop.add_reader(STDIN, release, self._waiting[-1])

    async def typed_line(self) -> str | None:
        """For a terminal, which gives a whole line to each read. So no question can break into it."""
        try:
            await self.readable()
            return os.read(STDIN, 1 << 16).decode(errors="replace") or None
        except OSError:
            return None


async def read_line(keyboard: Keyboard | None = None) -> str | None:
    """One line without its end, or None at the end of input. It never reads past the line."""
    keyboard = keyboard or Keyboard()
    line = bytearray()
    while not line.endswith(b"\n"):
        try:
            await keyboard.readable()
            byte = os.read(STDIN, 1)
        except OSError:  # Closed, or a terminal that has gone away.
            byte = b""
        if not byte:
            break
        line += byte
    return line.decode(errors="replace").rstrip("\r\n") if line else None


def discard_typed_ahead() -> None:
    with suppress(termios.error):  # Input from a pipe or a file is a script, and stays.
        termios.tcflush(STDIN, termios.TCIFLUSH)
