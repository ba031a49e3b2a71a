"""The state that all contexts of one tree share."""

from __future__ import annotations

from dataclasses import dataclass

from runtime.events import Event, Events
from runtime.fiber import Fiber
from runtime.services import Services
from runtime.timers import Clock


@dataclass(frozen=True, slots=True)
class Fault:
    """An error in a listener, task, timer or disposer, which has no caller to raise it to."""

    fiber: Fiber
    error: BaseException


KERNEL_EVENTS = (
    Event("fiber/state", Fiber, "emit", "A plugin changed state."),
    Event("fiber/fault", Fault, "emit", "A listener, task, timer or disposer went wrong."),
)


class Kernel:
    def __init__(self, deadline: float, clock: Clock) -> None:
        self.deadline = deadline
        self.clock = clock
        self.events = Events()
        self.services = Services()
        self.fibers: dict[Fiber, None] = {}
        self.busy: dict[Fiber, None] = {}
        self.depth = 0
        self._reporting = False

    async def settled(self) -> None:
        """Wait until no fiber is loading or unloading."""
        while self.busy:
            await next(iter(self.busy))

    def announce(self, fiber: Fiber) -> None:
        topic = self.events.topics.get("fiber/state")
        if topic and topic.listeners:
            self.events.emit("fiber/state", fiber)

    def report(self, fiber: Fiber, error: BaseException) -> None:
        # A fault listener that raises must not be told about its own fault.
        if self._reporting or "fiber/fault" not in self.events.topics:
            return
        self._reporting = True
        try:
            self.events.emit("fiber/fault", Fault(fiber, error))
        finally:
            self._reporting = False
