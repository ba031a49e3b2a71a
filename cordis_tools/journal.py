"""Prototypes in the session log: enough to bring them back on resume."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from workbench.confined.source import PluginSource
from workbench.sessions.log import Session, understanding

JOURNAL_EVENTS = {
    "prototype/source": "{id, name, version, purpose, files, inject, permissions}",
    "prototype/state": "{id, state, version}: running, stopped or forgotten",
}


@dataclass(slots=True)
class Remembered:
    id: str
    purpose: str = ""
    version: int = 1
    sources: dict[int, PluginSource] = field(default_factory=dict)
    running: int | None = None
    """The version that was running, which need not be the latest."""


def log_source(session: Session, id: str, version: int, source: PluginSource, purpose: str) -> None:
    session.append(
        "prototype/source",
        id=id,
        name=source.name,
        version=version,
        purpose=purpose,
        files=dict(source.files),
        inject=list(source.inject),
        permissions=sorted(source.permissions),
    )


def log_state(
    session: Session, id: str, state: Literal["running", "stopped", "forgotten"], version: int | None = None
) -> None:
    session.append("prototype/state", id=id, state=state, version=version)


def read_journal(session: Session) -> tuple[list[Remembered], int]:
    """The prototypes that the session still had, and how many it has ever had."""
    known: dict[str, Remembered] = {}
    forgotten = 0
    with understanding(session.id):
        for event in session.events if session.latest("prototype/source") else ():
            data = event.data
            if event.type == "prototype/source":
                item = known.setdefault(data["id"], Remembered(data["id"]))
                item.version, item.purpose = data["version"], data["purpose"]
                item.sources[item.version] = PluginSource(
                    data["name"], data["files"], tuple(data["inject"]), frozenset(data["permissions"])
                )
            elif event.type == "prototype/state" and data["state"] == "forgotten":
                del known[data["id"]]
                forgotten += 1
            elif event.type == "prototype/state":
                known[data["id"]].running = data["version"]
    return list(known.values()), len(known) + forgotten
