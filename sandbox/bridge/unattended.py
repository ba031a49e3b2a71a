"""Calls into a worker whose failure has no caller to go to: timers, and listeners of emitted events."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable


class Unattended:
    def __init__(self, complain: Callable[[Exception], None]) -> None:
        self._complain = complain
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, callback: Callable[..., Awaitable[object]], *args: object) -> None:
        try:
            await callback(*args)
        except Exception as error:
            self._complain(error)

    def start(self, callback: Callable[..., Awaitable[object]], *args: object) -> None:
        task = asyncio.create_task(self.run(callback, *args))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def drain(self) -> None:
        """Wait for those that were started so far."""
        if self._tasks:
            await asyncio.wait(self._tasks)
