"""Count each tool's calls and failures across sessions. /tool-stats shows which ones the agent trips on.

Two workbenches that save at the same instant may lose a few counts.
"""

import asyncio
from collections import Counter

from workbench import Context, LogEvent

inject = ["commands", "storage"]
permissions = ["observe"]

SAVE_SECONDS = 60


class ToolStats:
    """The `tool_stats` service. Another plugin can inject it, and call its public methods."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def totals(self) -> dict[str, dict[str, int]]:
        """For each tool, its saved `calls` and `failures`."""
        return {tool: await self._ctx.storage.get(tool) for tool in await self._ctx.storage.keys()}


def apply(ctx: Context) -> None:
    stats = ToolStats(ctx)
    unsaved: dict[str, Counter[str]] = {}
    saving = asyncio.Lock()

    @ctx.on("tool/result")
    async def count(event: LogEvent) -> None:
        if event.data["owner"]:  # Otherwise there is no such tool.
            counts = unsaved.setdefault(event.data["name"], Counter())
            counts.update(calls=1, failures=int(event.data["is_error"]))

    async def save(_event: LogEvent | None = None) -> None:
        async with saving:
            while unsaved:
                tool, counts = unsaved.popitem()
                counts.update(await ctx.storage.get(tool, {}))
                await ctx.storage.set(tool, dict(counts))

    ctx.on("turn/end", save)
    ctx.every(SAVE_SECONDS, save)  # So that a long turn that is killed loses little.
    ctx.provide("tool_stats", stats)

    @ctx.commands.register(name="tool-stats")
    async def show() -> str:
        """Show how often each tool was called, and how often it failed."""
        await save()
        rows = sorted((await stats.totals()).items(), key=lambda row: -row[1]["calls"])
        lines = [f"{tool}: {counts['calls']} called, {counts['failures']} failed" for tool, counts in rows]
        return "\n".join(lines) or "No tool has been called yet."
