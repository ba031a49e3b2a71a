"""The `spill` service: a result too large to send goes to a file, which `read` pages through.

The file is beside the logs, so it outlasts a resume. Its name cannot be guessed, and only `read` opens it.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

from workbench import Context, ToolError, ToolResult
from workbench.sessions.shelf import Shelf
from workbench.text import clip

inject = ["tools", "launch"]

SHOWN_CHARACTERS = 20_000
MAX_CHARACTERS = 16_000_000
LINE_CHARACTERS = 8_000
NAME = re.compile(r"[\w-]+\.spill/[0-9a-f]{24}\.txt")


class Spill:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def keep(self, result: ToolResult) -> str | None:
        """What the model gets in its place, or None if it cannot be kept and is only clipped."""
        path = self._folder / f"{result.session}.spill" / f"{os.urandom(12).hex()}.txt"
        lines = clip(result.content, MAX_CHARACTERS).replace("\0", "\\0").split("\n")
        rows = [
            line[start : start + LINE_CHARACTERS]
            for line in lines
            for start in range(0, len(line) or 1, LINE_CHARACTERS)
        ]
        try:
            path.parent.mkdir(0o700, exist_ok=True)
            path.touch(0o600)
            path.write_text("\n".join(rows), "utf-8", "replace")
        except OSError:
            return None
        broken = ", with long lines broken" if len(rows) > len(lines) else ""
        return (
            f"{clip(result.content, SHOWN_CHARACTERS)}\n"
            f"[All {len(rows):,} lines{broken} can be paged with the read tool, from {path}]"
        )

    def holds(self, path: str) -> bool:
        return path.startswith(f"{self._folder}/") and bool(NAME.fullmatch(path, len(f"{self._folder}/")))

    def read(self, path: str, start: int, size: int) -> tuple[bytes, int]:
        try:
            with open(path, "rb") as file:
                return os.pread(file.fileno(), size, start), os.fstat(file.fileno()).st_size
        except OSError as error:
            raise ToolError(f"{path}: {error.strerror}. Run the tool again.") from None


def apply(ctx: Context) -> None:
    spill = Spill(Shelf(ctx.launch.home).folder)
    ctx.on("tools/oversize", spill.keep)
    ctx.provide("spill", spill)
