"""A wish's files for the page: highlighted lines, each marked with how it differs from the approved one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

from genie.files import Files, in_reading_order
from workbench.web.highlight import Line, highlight


@dataclass(frozen=True, slots=True)
class Row:
    change: Literal["same", "added", "removed"]
    old: int | None
    """Its number in the approved version."""
    new: int | None
    """Its number in the version under review."""
    pieces: Line


@dataclass(frozen=True, slots=True)
class ShownFile:
    name: str
    rows: list[Row]


def shown_files(files: Files, approved: Files | None) -> list[ShownFile]:
    """Without an approved version there is nothing to differ from, and every row is `same`."""
    old = files if approved is None else approved
    return [
        ShownFile(name, list(_rows(name, old.get(name), files.get(name))))
        for name in in_reading_order({*old, *files})
    ]


def _rows(name: str, old: str | None, new: str | None) -> Iterator[Row]:
    (old_lines, before), (new_lines, after) = _lines(name, old), _lines(name, new)
    for tag, old_start, old_end, start, end in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
        if tag == "equal":
            yield from (
                Row("same", old_start + at - start + 1, at + 1, after[at]) for at in range(start, end)
            )
        else:
            yield from (Row("removed", at + 1, None, before[at]) for at in range(old_start, old_end))
            yield from (Row("added", None, at + 1, after[at]) for at in range(start, end))


def _lines(name: str, text: str | None) -> tuple[list[str], list[Line]]:
    if text is None:
        return [], []
    text = text.removesuffix("\n")
    lines, coloured = text.split("\n"), highlight(text, name.rpartition(".")[2])
    # What a person approves must be the source itself, whatever a lexer makes of it.
    faithful = ["".join(piece for _, piece in line) for line in coloured] == lines
    return lines, coloured if faithful else [[("", line)] for line in lines]
