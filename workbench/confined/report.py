"""The result of running a plugin's tests."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from workbench.text import clip

MAX_FAILURES_SHOWN = 3
MAX_FAILURE_CHARACTERS = 1_500


@dataclass(frozen=True, slots=True)
class Case:
    name: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Report:
    cases: list[Case]
    tools_called: list[str] = field(default_factory=list)
    lines_reached: list[tuple[str, int]] = field(default_factory=list)
    output: str = ""
    """What the plugin printed."""

    @property
    def passed(self) -> bool:
        outcomes = {case.outcome for case in self.cases}
        return "passed" in outcomes and "failed" not in outcomes

    @property
    def summary(self) -> str:
        outcomes = [case.outcome for case in self.cases]
        counts = [
            f"{outcomes.count(kind)} {kind}" for kind in ("failed", "passed", "skipped") if kind in outcomes
        ]
        return ", ".join(counts) or "no tests found: write `async def test_...(bench)` functions"

    def __str__(self) -> str:
        failures = [case for case in self.cases if case.outcome == "failed"]
        lines = [self.summary]
        lines += [
            f"\nFAILED {case.name}\n{clip(case.detail, MAX_FAILURE_CHARACTERS)}"
            for case in failures[:MAX_FAILURES_SHOWN]
        ]
        if others := failures[MAX_FAILURES_SHOWN:]:
            lines.append(f"\nAlso failed: {clip(', '.join(case.name for case in others), 500)}")
        if failures and self.output:
            lines.append(f"\nThe plugin printed:\n{self.output[-1000:]}")
        return "\n".join(lines)
