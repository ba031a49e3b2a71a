"""Shows plugins' panels beside a conversation, and passes on the presses of their buttons."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from runtime.errors import explain
from workbench import Context, LogEvent
from workbench.sessions.log import Session
from workbench.text import clip
from workbench.web.service import View

inject = ["web", "panels", "sessions", "conversations"]

REDRAW_SECONDS = 0.2
"""Changes within this time are merged, so that a plugin cannot keep the pages busy."""
MAX_ERROR_CHARACTERS = 1_000
MAX_FIELD_CHARACTERS = 64_000


class Shown(BaseModel):
    title: str
    owner: str
    blocks: list[Any] = []
    error: str | None = None


class Press(BaseModel):
    panel: str
    """Its title."""
    action: str
    fields: dict[str, Annotated[str, Field(max_length=MAX_FIELD_CHARACTERS)]] = {}


class Redraws:
    """Tells the pages when a panel may look different. With no panel anywhere, it tells them nothing."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._version = ctx.panels.registered.version
        self._due = False

    def soon(self, _: object = None) -> None:
        if not self._due and self._ctx.panels.registered.version:
            self._due = True
            self._ctx.after(REDRAW_SECONDS, self._announce)

    def after_call(self, event: LogEvent) -> None:
        if event.data["caller"] is None:  # A plugin's own call may come from drawing.
            self.soon()

    def after_unload(self, _: object) -> None:
        if self._version != self._ctx.panels.registered.version and not self._ctx.scope.closed:
            self.soon()

    def _announce(self) -> None:
        self._due, self._version = False, self._ctx.panels.registered.version
        self._ctx.web.changed("panels")


def routes(ctx: Context) -> APIRouter:
    router = APIRouter(prefix="/sessions/{session_id}/panels", tags=["panels"])

    async def shown(session: Session | None, title: str, owner: str) -> Shown:
        try:
            return Shown(title=title, owner=owner, blocks=await ctx.panels.draw(session, title))
        except Exception as error:
            return Shown(title=title, owner=owner, error=clip(explain(error), MAX_ERROR_CHARACTERS))

    @router.get("")
    async def panels(session_id: str) -> list[Shown]:
        """The panels of the session's prototypes and of the wishes, drawn afresh."""
        session = ctx.sessions.open.get(session_id)
        visible = ctx.panels.registered.visible(session).items()
        return await asyncio.gather(*(shown(session, title, entry.origin.name) for title, entry in visible))

    @router.post("/press", status_code=204)
    async def press(session_id: str, press: Press) -> None:
        """Press a button. The plugin acts for this session, which is resumed if it was closed."""
        session = ctx.sessions.open.get(session_id)
        session = session or (await ctx.service("conversations").open(session_id)).session
        await ctx.panels.press(session, press.panel, press.action, press.fields)

    return router


def apply(ctx: Context) -> None:
    redraws = Redraws(ctx)
    for event in ("panels/changed", "command/result", "turn/end"):
        ctx.on(event, redraws.soon)
    ctx.on("tool/result", redraws.after_call)
    ctx.on("fiber/state", redraws.after_unload)
    ctx.web.routes(routes(ctx))
    ctx.web.view(View(name="panels", slot="overlay"), Path(__file__).with_name("static"))
