"""The scripted surroundings of a plugin under test: the model, the web and the clock."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from runtime import Context, Effect
from runtime.callables import call
from runtime.timers import Clock
from sandbox.bridge.functions import Json, TypedFunction
from workbench import HttpError, Response
from workbench.confined.http import Outgoing
from workbench.errors import ModelError
from workbench.llm.messages import Reply, Request

MAX_TICKS = 10_000


class ScriptedAdapter:
    def __init__(self) -> None:
        self.replies: deque[str] = deque()
        self.requests: list[Request] = []

    def default_model(self) -> str:
        return "bench"

    def setup_problem(self) -> None:
        return None

    async def stream(self, request: Request, model: str) -> Reply:
        self.requests.append(request)
        if request.aside and not self.replies:
            raise ModelError('No model reply is scripted. Call bench.llm("the reply") first.')
        return Reply(self.replies.popleft() if self.replies else "Done.")


class ScriptedWeb:
    def __init__(self) -> None:
        self.replies: dict[str, tuple[int, str, dict[str, str]]] = {}
        self.requests: list[Outgoing] = []

    async def send(self, request: Outgoing) -> Response:
        self.requests.append(request)
        matching = [prefix for prefix in self.replies if request.url.startswith(prefix)]
        if not matching:
            raise HttpError(f"No reply is scripted for {request.url}. Call bench.http(url, json=...) first.")
        return Response(*self.replies[max(matching, key=len)], request.url)


class ScriptedTool(TypedFunction):
    """Takes any arguments, and gives its results in turn. The last one repeats."""

    def __init__(self, name: str, results: list[Json]) -> None:
        self.name, self.doc, self.schema = name, "A scripted tool.", {"type": "object"}
        self.results = results

    def __call__(self) -> Json:
        return self.results.pop(0) if len(self.results) > 1 else self.results[0]

    async def check(self, arguments: dict[str, Json]) -> dict[str, Json]:
        return arguments

    async def run(self, arguments: dict[str, Json], deadline: float | None) -> Json:
        return self()


@dataclass(slots=True, eq=False)
class _Timer:
    due: float
    interval: float | None
    callback: Callable[[], object]


class ManualClock(Clock):
    def __init__(self) -> None:
        self._now = 0.0
        self._timers: set[_Timer] = set()

    def schedule(self, owner: Context, seconds: float, callback: Callable[[], Any], repeat: bool) -> Effect:
        timer = _Timer(self._now + seconds, seconds if repeat else None, callback)
        effect = owner.defer(lambda: self._timers.discard(timer), "timer")
        self._timers.add(timer)
        return effect

    async def advance(self, seconds: float) -> None:
        end = self._now + seconds
        for _ in range(MAX_TICKS):
            timer = min(self._timers, key=lambda timer: timer.due, default=None)
            if timer is None or timer.due > end:
                self._now = end
                return
            self._now = timer.due
            if timer.interval is None:
                self._timers.discard(timer)
            timer.due += timer.interval or 0
            await call(timer.callback)
        raise ValueError(f"That would fire more than {MAX_TICKS:,} timers. Advance less.")
