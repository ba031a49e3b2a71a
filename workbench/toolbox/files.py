"""The `read`, `write` and `edit` tools. Each is a plugin, so each can be a row."""

from __future__ import annotations

from typing import Annotated

from pydantic import Field

from workbench import Context, ToolError
from workbench.compaction.spill import Spill
from workbench.text import plural
from workbench.toolbox.replace import replace_text, shown

MAX_PAGE_BYTES = 50_000
MAX_EDIT_BYTES = 32 << 20
BLOCK = 1 << 20
BOM = b"\xef\xbb\xbf"
INJECT = ("tools", "sessions", "fs", "launch")

Positive = Annotated[int, Field(ge=1)]


async def within_reach(ctx: Context, path: str) -> str:
    """A plugin's file permissions end at the workspace, also when it goes through these tools."""
    plugin = ctx.tools.calling_plugin()
    if plugin is None or plugin.holds("host"):
        return path
    real = await ctx.fs.resolve(ctx.sessions.current(), path)
    if not real.is_relative_to(ctx.launch.workspace):
        raise ToolError(f"Denied: {path} is outside the workspace, where {plugin.name} has no permission.")
    return str(real)


async def read_bytes(ctx: Context, path: str, start: int, size: int) -> tuple[bytes, int]:
    spill: Spill | None = ctx.get("spill")
    if spill and spill.holds(path) and ctx.tools.calling_plugin() is None:
        return spill.read(path, start, size)
    return await ctx.fs.read(ctx.sessions.current(), path, start, size)


async def page_from(ctx: Context, path: str, line: int) -> tuple[bytes, bool]:
    """One page of bytes from the start of `line`, and whether the file goes on after them."""
    start, to_skip = 0, line - 1
    while to_skip:
        block, size = await read_bytes(ctx, path, start, BLOCK)
        *skipped, rest = block.split(b"\n", to_skip)
        to_skip -= len(skipped)
        start += len(block) - (0 if to_skip else len(rest))
        if start >= size or not block:
            raise ToolError(f"{path} ends before line {line}.")
    page, size = await read_bytes(ctx, path, start, MAX_PAGE_BYTES)
    if b"\0" in page[:8000]:
        raise ToolError(f"{path} is a binary file, or UTF-16, of {size:,} bytes. Look at it with bash.")
    return page if start else page.removeprefix(BOM), start + len(page) < size


def first_lines(page: bytes, more: bool, first: int, limit: int) -> str:
    *lines, rest = page.split(b"\n", limit)
    if not more and (len(lines) < limit or not rest):
        return shown(page) or "[empty file]"
    if not lines:
        return f"{shown(page)}\n[Line {first} is cut here. Read on with offset={first + 1}.]"
    return f"{shown(page[: len(page) - len(rest)])}[More follows. Read on with offset={first + len(lines)}.]"


class Read:
    inject = INJECT

    @staticmethod
    def apply(ctx: Context) -> None:
        @ctx.tools.register(read_only=True, needs=["workspace:read"])
        async def read(path: str, offset: Annotated[int, Field(ge=0)] = 1, limit: Positive = 2000) -> str:
            """Read a text file: `limit` lines, from line number `offset`."""
            first = max(offset, 1)
            page, more = await page_from(ctx, await within_reach(ctx, path), first)
            return first_lines(page, more, first, limit)


class Write:
    inject = INJECT

    @staticmethod
    def apply(ctx: Context) -> None:
        @ctx.tools.register(needs=["workspace:write"])
        async def write(path: str, content: str) -> str:
            """Create or replace a file."""
            data = content.encode()
            await ctx.fs.write(ctx.sessions.current(), await within_reach(ctx, path), data)
            return f"Wrote {plural(len(data), 'byte')} to {path}."


class Edit:
    inject = INJECT

    @staticmethod
    def apply(ctx: Context) -> None:
        @ctx.tools.register(needs=["workspace:write"])
        async def edit(path: str, old: str, new: str, replace_all: bool = False) -> str:
            """Replace the exact text `old`, which must be in the file once unless `replace_all` is set."""
            session, target = ctx.sessions.current(), await within_reach(ctx, path)
            data, size = await ctx.fs.read(session, target, 0, MAX_EDIT_BYTES)
            if size > len(data):
                raise ToolError(f"{path} is over {MAX_EDIT_BYTES >> 20} MB. Change it with bash.")
            changed, count = replace_text(data, old, new, replace_all)
            await ctx.fs.write(session, target, changed)
            return f"Made {plural(count, 'replacement')} in {path}."
