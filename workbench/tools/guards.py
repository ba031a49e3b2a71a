"""Guards see a call's final arguments, and can only deny it or abstain."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from runtime.callables import call as call_function
from runtime.callables import name_of
from runtime.errors import explain
from workbench.origin import Origin
from workbench.sessions.log import Session
from workbench.tools.calls import ToolCall


@dataclass(frozen=True, slots=True, eq=False)
class Guard:
    function: Callable[[ToolCall], object]
    tools: frozenset[str] | None
    origin: Origin

    @property
    def title(self) -> str:
        return f"the guard {name_of(self.function)} of {self.origin.name}"

    def watches(self, name: str, session: Session) -> bool:
        watched = self.tools is None or name in self.tools
        return watched and name not in self.origin.spares and self.origin.reaches(session)

    async def objection(self, call: ToolCall) -> str | None:
        """Anything but a clean None denies, so a guard that is broken or gone fails closed."""
        try:
            verdict = await call_function(self.function, call)
        except (Exception, SystemExit) as error:
            return f"Denied, because {self.title} failed: {explain(error)}"
        if verdict is None:
            return None
        if isinstance(verdict, str) and verdict:
            return f"Denied by {self.title}: {verdict}"
        return f"Denied, because {self.title} returned {verdict!r:.80}. A guard returns a reason, or None."
