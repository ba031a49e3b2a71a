"""The `briefing` service: tells the model what is mounted, without changing a byte that it has seen.

A session's first step fixes the system prompt and the tool list. Every later change becomes a note.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel

from workbench import Context, Input
from workbench.origin import Owned
from workbench.sessions.log import Session
from workbench.tools.tool import Tool

inject = ["sessions", "prompt", "tools"]

MAX_LISTED_TOOLS = 100


class Config(BaseModel):
    wish_budget: int = 3_500
    """Bytes of the fixed tool list that wishes may take. The rest go in the catalogue."""
    catalogue_budget: int = 800


@dataclass(frozen=True, slots=True)
class News:
    notes: list[Input] = field(default_factory=list)
    commit: Callable[[], None] = lambda: None
    """Logs that the model has been told. Until then, the same news is offered again."""


class Briefing:
    def __init__(self, ctx: Context, config: Config) -> None:
        self._ctx = ctx
        self._config = config
        self._versions: dict[str, tuple[int, int]] = {}
        ctx.on("session/closed", lambda session: self._versions.pop(session.id, None))

    async def prepare(self, session: Session, *, refresh: bool) -> News:
        """Unless `refresh` is set, this costs nothing while no tool or section has come or gone."""
        ctx = self._ctx
        versions = (ctx.tools.registered.version, ctx.prompt.sections.version)
        if not refresh and self._versions.get(session.id) == versions:
            return News()
        tools, sections = ctx.tools.registered.visible(session), await ctx.prompt.render(session)
        known = {
            "tools": {name: _digest(entry.value.spec) for name, entry in tools.items()},
            "sections": {name: _digest(text) for name, text in sections.items()},
        }
        before = session.latest("context/known")

        def commit() -> None:
            if session.history.prefix is None:
                session.append("request/prefix", **self._prefix(tools, sections))
            if known != before:
                session.append("context/known", **known)
            self._versions[session.id] = versions

        changes = self._changes(before, known, sections) if before else []
        return News([Input("\n".join(changes))] if changes else [], commit)

    def _prefix(self, tools: dict[str, Owned[Tool]], sections: dict[str, str]) -> dict[str, Any]:
        listed = self._listed(tools)
        parts = list(sections.values())
        if others := [name for name in tools if name not in listed]:
            parts.append(f"More tools, through tool_search and tool_call: {self._catalogue(others)}.")
        return {"system": "\n\n".join(parts), "tools": [tool.spec for tool in listed.values()]}

    def _listed(self, tools: dict[str, Owned[Tool]]) -> dict[str, Tool]:
        listed: dict[str, Tool] = {}
        room = self._config.wish_budget
        for name, entry in tools.items():
            cost = entry.value.size if entry.origin.kept else 0
            if entry.value.listed and cost <= room and len(listed) < MAX_LISTED_TOOLS:
                listed[name] = entry.value
                room -= cost
        return listed

    def _catalogue(self, names: list[str]) -> str:
        shown: list[str] = []
        room = self._config.catalogue_budget
        for name in names:
            room -= len(name) + 2
            if room < 0:
                return f"{', '.join(shown)} and {len(names) - len(shown)} more"
            shown.append(name)
        return ", ".join(shown)

    def _changes(self, before: dict[str, Any], now: dict[str, Any], sections: dict[str, str]) -> list[str]:
        lines = []
        if fresh := _fresh(before["tools"], now["tools"]):
            lines.append(
                f"New or changed tools: {self._catalogue(fresh)}. Call them by name or through tool_call."
            )
        if gone := _gone(before["tools"], now["tools"]):
            lines.append(f"Tools no longer available: {self._catalogue(gone)}.")
        lines += [
            f"Instructions ({name}): {sections[name]}" for name in _fresh(before["sections"], now["sections"])
        ]
        if gone := _gone(before["sections"], now["sections"]):
            lines.append(f"Instructions that no longer apply: {self._catalogue(gone)}.")
        return lines


def _digest(value: object) -> int:
    return zlib.crc32(json.dumps(value).encode())


def _fresh(before: dict[str, int], now: dict[str, int]) -> list[str]:
    return [name for name, digest in now.items() if before.get(name) != digest]


def _gone(before: Iterable[str], now: dict[str, int]) -> list[str]:
    return [name for name in before if name not in now]


def apply(ctx: Context, config: Config) -> None:
    ctx.provide("briefing", Briefing(ctx, config))
