"""Format each file that the agent writes or edits, and tell it when that changed the file."""

import asyncio
import shutil
import subprocess
from collections.abc import Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from workbench import Context, ToolResult

# An interceptor, and not a listener, so that the formatter has finished before the next edit begins.
permissions = ["intercept", "exec", "workspace:write"]

SECONDS = 5


class Config(BaseModel):
    formatters: dict[str, list[str]] = {
        ".py": ["ruff", "format", "--no-cache", "--force-exclude"],
        ".go": ["gofmt", "-w"],
    }
    """By suffix, a command that formats a file in place. One that is not installed is skipped."""


def format_file(command: list[str], path: Path) -> str | None:
    """What the model should know, if anything. It never raises: that would withhold the edit's result."""
    try:
        before = path.read_bytes()
        ran = subprocess.run([*command, path], capture_output=True, timeout=SECONDS)
        changed = path.read_bytes() != before
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"Not formatted: {error}"
    if ran.returncode:
        return f"{command[0]} failed: {(ran.stderr or ran.stdout).decode(errors='replace').strip()[:500]}"
    return f"{command[0]} reformatted it. Read it again before you edit it." if changed else None


def apply(ctx: Context, config: Config) -> None:
    @ctx.on("tools/post-execute")
    async def format_after(result: ToolResult, next: Callable[..., Awaitable[ToolResult]]) -> ToolResult:
        if result.name in ("write", "edit") and not result.is_error:
            path = Path(result.call.arguments["path"]).absolute()
            command = config.formatters.get(path.suffix)
            if command and shutil.which(command[0]):
                note = await asyncio.to_thread(format_file, command, path)
                result = replace(result, content=f"{result.content} [{note}]") if note else result
        return await next(result)
