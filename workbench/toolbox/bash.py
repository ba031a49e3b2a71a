"""The `bash` tool."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from workbench import Context, ToolError
from workbench.policy.approval import somebody_present
from workbench.policy.sandbox import Opening
from workbench.tools.registry import NO_TIMEOUT

if TYPE_CHECKING:
    from sandbox.shell.client import Completed

inject = ["tools", "sessions", "subprocess", "permissions"]

# These write git's config, and some exit 0 when they cannot, so the person is asked beforehand.
WRITES_GIT_CONFIG = (
    r"(?:^|[;&|(]\s*)git\s+(?:"
    r"config\s+(?!.*--(?:get|list|global)|get\b|list\b)(?:--\S+\s+)*[\w.-]+[ \t]+[^\s;&|>)]"
    r"|config\s+--unset|remote\s+(?:add|remove|rm|rename|set-url)\b|submodule\s+(?:add|init)\b|lfs\s+install\b"
    r"|branch\s[^;&|\n]*(?<=\s)(?:-[mMu]|--set-upstream-to)\b|(?:switch|checkout)\s[^;&|\n]*(?<=\s)(?:-t|--track)\b)"
)
# What a denial looks like in a program's output, and the permission that would lift it.
DENIALS = (
    (r"could not (?:write|lock|set).*config|config.*(?:resource busy|Read-only)|\.git/hooks", "git-config"),
    (
        r"Network is unreachable|resolve host|name resolution|Name or service not known|EAI_AGAIN|ENETUNREACH"
        r"|Connection refused|[Cc]ouldn't connect|Failed to connect"
        r"|(?:socket|connect|bind|urlopen).*(?:denied|not permitted)",
        "network",
    ),
    (r"Read-only file system|Permission denied|Operation not permitted", "danger-full-access"),
)
DENIED = {
    "git-config": "Git's hooks and config are read-only in the sandbox",
    "network": "The sandbox has no network",
    "workspace-write": "The workspace is read-only in this mode",
    "danger-full-access": "The sandbox denies sockets, credentials, and writes outside the workspace",
}


def report(completed: Completed, timeout: float, mode: str) -> str:
    lines = [completed.output.rstrip("\n")] if completed.output else []
    if completed.exit_code is None:
        lines.append(f"[timed out after {timeout:g} s, and was ended]")
    elif completed.exit_code:
        lines.append(f"[exit code {completed.exit_code}]")
    lines += [f"[sandbox: {notice}]" for notice in completed.notices]
    if mode != "danger-full-access" and (lift := likely_denial(completed, mode)):
        lines.append(
            f'[{DENIED[lift]}. If that is the cause, call bash with permission="{lift}" to ask the user.]'
        )
    return "\n".join(lines) or "[no output]"


def likely_denial(completed: Completed, mode: str) -> str | None:
    if completed.notices:
        return "git-config"
    # A failure in the middle of a script may leave the exit code 0, so the end of the output counts too.
    tail = completed.output[-2000 if completed.exit_code else -300 :]
    lift = next((lift for pattern, lift in DENIALS if re.search(pattern, tail)), None) if tail else None
    return "workspace-write" if mode == "read-only" and lift in ("danger-full-access", "git-config") else lift


def apply(ctx: Context) -> None:
    needs = ["exec", "workspace:write" if ctx.permissions.may_write else "workspace:read"]

    @ctx.tools.register(timeout=NO_TIMEOUT, needs=needs)
    async def bash(
        command: str,
        timeout: Annotated[float, Field(gt=0, le=86_400)] = 120,
        permission: Opening | None = None,
    ) -> str:
        """Run a command in a fresh bash in the workspace. A process started with & lives on.
        `timeout` is in seconds. `permission` asks the user to open the sandbox for this command."""
        wanted = permission
        if ctx.tools.calling_plugin():
            if wanted:
                raise ToolError("A plugin cannot ask for more than its own permissions.")
        elif not wanted and somebody_present(ctx) and re.search(WRITES_GIT_CONFIG, command, re.MULTILINE):
            wanted = "git-config"
        completed = await ctx.subprocess.run(ctx.sessions.current(), command, timeout, wanted)
        mode = "danger-full-access" if wanted == "danger-full-access" else ctx.permissions.mode
        return report(completed, timeout, mode)
