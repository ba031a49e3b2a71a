"""Showing text that a plugin controls, so that it can neither hide nor pass for the words around it."""

from __future__ import annotations

import re
import shutil
import unicodedata
from collections.abc import Iterable, Iterator

from workbench.text import plural

MAX_COLUMNS = 200
MAX_INLINE = 160
CONTINUED = "     : "
# Python calls these printable, but they draw nothing: fillers, joiners and variation selectors.
BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Wide enough to push what follows out of view, or to the start of the terminal's next row.
GAP = re.compile(r"(?<! ) {33,}(?=\S)")


def is_hidden(character: str) -> bool:
    return character != "\t" and (not character.isprintable() or BLANK.match(character) is not None)


def visible(line: str) -> str:
    """One line, with an escape in place of each character that draws nothing or acts on the display."""
    if line.isascii() and line.isprintable():
        return line
    return "".join(ascii(character)[1:-1] if is_hidden(character) else character for character in line)


def inline(text: str, width: int = MAX_INLINE) -> str:
    """For a place inside a line of ours. It cannot end that line, and a cut is stated."""
    shown = visible(re.sub(r"[ \t\n]+", " ", text[:width]).strip())
    return shown + (f" [{plural(len(text) - width, 'more character')}]" if len(text) > width else "")


def behind(margin: str, line: str) -> str:
    text = GAP.sub(lambda gap: f"[{len(gap[0])} spaces]", visible(line).expandtabs(4).rstrip(" "))
    return f"{margin} {text}".rstrip(" ")


def quoted(text: str, limit: int = 40) -> list[str]:
    """At most `limit` lines of ordinary length, each behind a margin. A cut is stated."""
    kept = "\n".join(text[: limit * MAX_INLINE].split("\n")[:limit])
    cut = [f"  [{plural(len(text) - len(kept), 'more character')}]"] if kept != text else []
    return [behind("   >", line) for line in kept.split("\n")] + cut


def folded(lines: Iterable[str]) -> str:
    """A terminal would start the rest of a long line at its left edge, where our own words stand."""
    columns = max(shutil.get_terminal_size((MAX_COLUMNS, 0)).columns, 2 * len(CONTINUED))
    return "\n".join(row for line in lines for row in _rows(line, min(columns, MAX_COLUMNS)))


def _rows(line: str, columns: int) -> Iterator[str]:
    if line.isascii() and len(line) <= columns:
        yield line
        return
    row, used = "", 0
    for character in line:
        width = 2 if unicodedata.east_asian_width(character) in "WF" else 1
        if used + width > columns:
            yield row
            row, used = CONTINUED, len(CONTINUED)
        row, used = row + character, used + width
    yield row
