"""How much of a wish its tests reached. The plugin's own process reports the lines."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType

from genie.examine import Examination


@dataclass(frozen=True, slots=True)
class Reach:
    tools_called: list[str]
    tools_missed: list[str]
    lines: int
    """How many lines can run."""
    lines_missed: dict[str, list[int]]

    @property
    def lines_reached(self) -> int:
        return self.lines - sum(map(len, self.lines_missed.values()))


def reach_of(examination: Examination) -> Reach | None:
    """None if no test ran, and for a `host` wish: nothing is measured inside the test process."""
    if "host" in examination.source.permissions or not examination.tests.cases:
        return None
    tests, reached = examination.tests, set(examination.tests.lines_reached)
    with warnings.catch_warnings(action="ignore"):
        lines = {
            name: sorted(set(_lines(compile(text, name, "exec", dont_inherit=True))))
            for name, text in examination.source.modules.items()
        }
    missed = {name: [line for line in lines[name] if (name, line) not in reached] for name in lines}
    return Reach(
        [tool for tool in examination.tools if tool in tests.tools_called],
        [tool for tool in examination.tools if tool not in tests.tools_called],
        sum(map(len, lines.values())),
        {name: numbers for name, numbers in missed.items() if numbers},
    )


def _lines(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _lines(constant)
