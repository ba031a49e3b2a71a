"""Effects: whatever a plugin has registered, each with the way to undo it."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Iterator
from typing import Any

from runtime.callables import spawn, within
from runtime.errors import DeadlineError, PluginError

Undo = Callable[[], object]

# Loading and unloading are generators that yield only what they must wait for. So a plugin
# with nothing asynchronous in it mounts and unmounts at once, without a task.
Steps = Iterator[asyncio.Future[Any]]


class Effect:
    """One registration. It ends with its plugin, or earlier through `dispose()`."""

    __slots__ = ("_scope", "_timed", "_undo", "label")

    def __init__(self, scope: Scope, undo: Undo, label: str, timed: bool) -> None:
        self._scope = scope
        self._undo = undo
        self._timed = timed
        self.label = label

    def dispose(self) -> None:
        """Undo it, once. The plugin does not finish unloading until async cleanup has."""
        scope = self._scope
        if not scope.forget(self):
            return
        try:
            result = self._undo()
        except (Exception, SystemExit) as error:
            scope.report(error)
            return
        if result is not None and inspect.isawaitable(result):
            scope.track(spawn(result), self.label, self._timed)


class Scope:
    """The effects of one load of one plugin. Once it starts to unwind, it takes no more."""

    __slots__ = ("_cleanups", "_deadline", "closed", "effects", "report")

    def __init__(self, report: Callable[[BaseException], None], deadline: float) -> None:
        self.effects: dict[Effect, bool] = {}
        self.closed = False
        self.report = report
        self._deadline = deadline
        self._cleanups: list[asyncio.Future[None]] = []

    def add(self, undo: Undo, label: str, *, timed: bool = True) -> Effect:
        """`timed=False` is for waits that are bounded by other deadlines, such as a child plugin's."""
        if self.closed:
            raise PluginError(f"Cannot register {label}: the plugin has been unloaded.")
        effect = Effect(self, undo, label, timed)
        self.effects[effect] = True
        return effect

    def forget(self, effect: Effect) -> bool:
        """Drop an effect without undoing it. False if it was already gone."""
        return self.effects.pop(effect, False)

    def track(self, task: asyncio.Task[object], label: str, timed: bool) -> None:
        """Wait for a cleanup task before unwinding further, and report how it went wrong."""

        def finish(_: object) -> None:
            self._cleanups.remove(gate)
            if not task.done():
                task.cancel()
                self.report(DeadlineError(f"undoing {label} took more than {self._deadline:g} s"))
            elif not task.cancelled() and (error := task.exception()):
                self.report(error)

        gate: asyncio.Future[Any] = within(task, self._deadline) if timed else task
        gate.add_done_callback(finish)
        self._cleanups.append(gate)

    async def cleaned_up(self) -> None:
        """Wait for the async cleanup of effects that were disposed so far."""
        while self._cleanups:
            await asyncio.wait(self._cleanups)

    def unwind(self) -> Steps:
        """Undo everything, newest first, each after the cleanup before it has ended."""
        self.closed = True
        while self.effects or self._cleanups:
            if self._cleanups:
                yield self._cleanups[0]
            else:
                effect, _ = self.effects.popitem()
                self.effects[effect] = True  # popitem finds the newest in constant time.
                effect.dispose()
