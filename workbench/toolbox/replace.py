"""Replacing text in a file's bytes, leaving every byte that the model did not change as it was."""

from __future__ import annotations

import os.path
import re

from workbench import ToolError

UNREADABLE = "\ufffd"
"""How a byte that is not UTF-8 is shown to the model."""


def shown(data: bytes) -> str:
    """Bytes as the model sees them: LF line ends, and one mark for each byte that is not UTF-8."""
    return re.sub("[\udc80-\udcff]", UNREADABLE, _decoded(data).replace("\r\n", "\n"))


def replace_text(data: bytes, old: str, new: str, everywhere: bool) -> tuple[bytes, int]:
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise ToolError("`old` is empty. To make or replace a whole file, use write.")
    if old == new:
        raise ToolError("`old` and `new` are the same, so there is nothing to change.")
    text, view = _decoded(data), shown(data)
    count = view.count(old)
    if count == 0:
        raise ToolError(
            "`old` was not found. Read the file, and copy the text exactly, with its indentation."
        )
    if count > 1 and not everywhere:
        raise ToolError(f"`old` is there {count} times. Add the lines around it, or set replace_all.")
    # Only the part that differs is rewritten, so the context keeps its own line ends and odd bytes.
    head = len(os.path.commonprefix([old, new]))
    tail = len(os.path.commonprefix([old[head:][::-1], new[head:][::-1]]))
    middle = new[head : len(new) - tail]
    pieces, walker, done = [], _Walker(text), 0
    for match in re.finditer(re.escape(old), view):
        start, end = walker.position(match.start() + head), walker.position(match.end() - tail)
        pieces += [text[done:start], _in_style_of(middle, text, start, end)]
        done = end
    return "".join([*pieces, text[done:]]).encode("utf-8", "surrogateescape"), count


def _decoded(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


class _Walker:
    """Maps rising positions in the shown text to positions in the real one, where CRLF is two."""

    def __init__(self, text: str) -> None:
        self._line_ends = (match.start() for match in re.finditer("\r\n", text))
        self._next = next(self._line_ends, None)
        self._extra = 0

    def position(self, seen: int) -> int:
        while self._next is not None and self._next < seen + self._extra:
            self._extra += 1
            self._next = next(self._line_ends, None)
        return seen + self._extra


def _in_style_of(middle: str, text: str, start: int, end: int) -> str:
    """Give new text the line end in use there, and the real bytes behind the marks that it repeats."""
    odd_bytes = re.findall(f"[\udc80-\udcff{UNREADABLE}]", text[start:end])
    if odd_bytes and UNREADABLE in middle:
        if middle.count(UNREADABLE) != len(odd_bytes):
            raise ToolError(f"The marks {UNREADABLE} stand for bytes that are not UTF-8. Edit around them.")
        originals = iter(odd_bytes)
        middle = re.sub(UNREADABLE, lambda _: next(originals), middle)
    if "\n" not in middle:
        return middle
    line_end = found if (found := text.find("\n", start)) >= 0 else text.rfind("\n")
    return middle.replace("\n", "\r\n") if line_end > 0 and text[line_end - 1] == "\r" else middle
