"""Where a session's time, tokens and money went, step by step. Each event is looked at once."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, Field

from workbench import LogEvent
from workbench.cost.totals import Totals
from workbench.text import one_line

LABEL_WIDTH = 60
NOTHING = Totals.of(())


@dataclass(slots=True)
class Span:
    kind: Literal["model", "tool"]
    name: str
    start: float
    end: float | None = None
    failed: bool = False


@dataclass(slots=True)
class StepSummary:
    step: int
    turn: int
    start: float
    end: float | None = None
    label: str = ""
    requests: int = 0
    reset: bool = False
    spans: list[Span] = field(default_factory=list)
    spent: Totals = NOTHING


class Progress(BaseModel):
    """The steps that are new or have changed, and the whole session's spending."""

    steps: list[StepSummary]
    spent: Totals
    latest: float = Field(description="The time of the last event.")
    damaged: bool


class Timeline:
    def __init__(self) -> None:
        self.fed = 0
        self._steps: list[StepSummary] = []
        self._usages: list[LogEvent] = []
        self._earlier_usages = 0
        self._turn = 0
        self._reset = False
        self._running: dict[object, list[Span]] = {}

    def advance(self, events: Sequence[LogEvent], damaged: bool) -> Progress:
        """`events` is the whole log so far."""
        first_changed = max(len(self._steps) - 1, 0)
        for event in events[self.fed :]:
            self._feed(event)
            self.fed += 1
        latest = events[-1].time if events else 0
        return Progress(
            steps=self._steps[first_changed:], spent=Totals.of(self._usages), latest=latest, damaged=damaged
        )

    def _feed(self, event: LogEvent) -> None:
        match event.type:
            case "assistant/chunk":
                return
            case "turn/start":
                self._turn = event.data["turn"]
            case "step/start":
                self._steps.append(StepSummary(event.data["step"], self._turn, event.time))
                self._running.clear()
                self._earlier_usages = len(self._usages)
            case "request/reset":
                self._reset = True
            case "llm/usage":
                self._usages.append(event)
        if self._steps and self._steps[-1].end is None:
            self._feed_step(self._steps[-1], event)

    def _feed_step(self, step: StepSummary, event: LogEvent) -> None:
        data = event.data
        match event.type:
            case "request/header":
                self._end("reply", event, failed=True)  # The one before it was refused.
                self._begin("reply", Span("model", data["model"], event.time))
                step.requests += 1
                step.reset, self._reset = step.reset or self._reset, False
            case "assistant/message":
                self._end("reply", event)
                names = ", ".join(call["name"] for call in data["calls"])
                step.label = one_line(names or data["text"], LABEL_WIDTH)
            case "compaction/start":  # With a reply still awaited, its request overflowed.
                self._end("reply", event, failed=True)
            case "llm/question":
                self._begin(("aside", data["caller"]), Span("model", f"for {data['caller']}", event.time))
            case "llm/answer":
                self._end(("aside", data["caller"]), event)
            case "tool/call":
                self._begin(("call", data["id"]), Span("tool", data["name"], event.time))
            case "tool/result":
                self._end(("call", data["id"]), event, failed=data["is_error"])
            case "llm/usage":
                step.spent = Totals.of(self._usages[self._earlier_usages :])
            case "step/end":
                step.end = event.time
                for span in step.spans:
                    if span.end is None:
                        span.end, span.failed = event.time, True

    def _begin(self, key: object, span: Span) -> None:
        self._steps[-1].spans.append(span)
        self._running.setdefault(key, []).append(span)

    def _end(self, key: object, event: LogEvent, failed: bool = False) -> None:
        if running := self._running.get(key):
            span = running.pop(0)
            span.end, span.failed = event.time, failed
