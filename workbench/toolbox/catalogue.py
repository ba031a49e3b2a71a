"""`tool_search` and `tool_call` reach the tools that are not in a session's fixed list."""

from __future__ import annotations

import json
import re
from typing import Any

from workbench import Context, ToolError
from workbench.tools.tool import Tool

MAX_MATCHES = 8


def relevance(tool: Tool, words: list[str]) -> int:
    name, description = tool.name.lower(), tool.description.lower()
    return sum(100 * (word == name) + 10 * (word in name) + (word in description) for word in words)


class Search:
    inject = ("tools", "sessions")

    @staticmethod
    def apply(ctx: Context) -> None:
        @ctx.tools.register(read_only=True, needs=[])
        async def tool_search(query: str) -> str:
            """Find tools by name or keywords, and get their schemas."""
            words = re.findall(r"[\w-]+", query.lower())[:30]
            tools = [entry.value for entry in ctx.tools.registered.visible(ctx.sessions.current()).values()]
            found = [tool for tool in tools if relevance(tool, words)]
            found.sort(key=lambda tool: -relevance(tool, words))
            lines = [json.dumps(tool.spec, ensure_ascii=False) for tool in found[:MAX_MATCHES]]
            if len(found) > MAX_MATCHES:
                lines.append(f"[{len(found) - MAX_MATCHES} more match. Narrow the query.]")
            return "\n".join(lines) or f"No tool matches {query!r:.100}."


class Call:
    inject = ("tools",)

    @staticmethod
    def apply(ctx: Context) -> None:
        @ctx.tools.forwarder
        async def tool_call(name: str, arguments: dict[str, Any] | None = None) -> str:
            """Call a tool that is not in this list."""
            # The registry unwraps every well-formed call, so only a malformed one arrives here.
            raise ToolError(f"Give {name!r:.80} its arguments as one object, under `arguments`.")
