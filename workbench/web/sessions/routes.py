"""The API for stored sessions. Files are read and written in threads."""

from __future__ import annotations

from asyncio import to_thread
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from runtime import CordisError
from workbench import Context
from workbench.sessions.shelf import Listing, Shelf
from workbench.web.answers import answer


class Entry(BaseModel):
    id: str
    title: str = Field(description="Empty until the user has said something.")
    updated: float
    forked_from: str | None
    status: Literal["idle", "running", "waiting"]
    excerpt: str | None = Field(None, description="For a search, the words that matched.")


class Page(BaseModel):
    sessions: list[Entry]
    total: int


class Renaming(BaseModel):
    title: str


def session_routes(ctx: Context) -> APIRouter:
    router, shelf = APIRouter(tags=["sessions"], prefix="/sessions"), Shelf(ctx.launch.home)

    def entry(listing: Listing, excerpt: str | None = None) -> Entry:
        conversations = ctx.get("conversations")
        return Entry(
            id=listing.id,
            title=listing.title,
            updated=listing.updated,
            forked_from=listing.forked_from,
            status=conversations.status(listing.id) if conversations else "idle",
            excerpt=excerpt,
        )

    async def log_of(session_id: str) -> Path:
        path = await to_thread(shelf.find, session_id)
        if path.stem != session_id:
            raise CordisError(f"Give the session's whole id, such as {path.stem}.")
        return path

    @router.get("", response_model=Page)
    async def list_sessions(query: str = "", limit: Annotated[int, Query(ge=1)] = 50) -> Response:
        """This workspace's sessions, the latest first. The topic `sessions` says when they change."""
        own = [
            item
            for item in await to_thread(shelf.listings)
            if item.workspace == str(ctx.launch.workspace) and not item.parent
        ]
        return answer(Page(sessions=[entry(item) for item in own[:limit]], total=len(own)))

    @router.get("/{session_id}/listing", response_model=Entry)
    async def listing(session_id: str) -> Response:
        """One session, as the list shows it."""
        return answer(entry(shelf.listing((await log_of(session_id)).stem)))

    @router.patch("/{session_id}", status_code=204)
    async def rename(session_id: str, renaming: Renaming) -> None:
        """Give the session another title."""
        shelf.rename((await log_of(session_id)).stem, renaming.title)
        ctx.web.changed("sessions")

    @router.delete("/{session_id}", status_code=204)
    async def delete(session_id: str) -> None:
        """Stop the session if it runs here, and delete it for good. Refused if another workbench has it."""
        await log_of(session_id)
        if conversations := ctx.get("conversations"):
            await conversations.release(session_id)
        await to_thread(shelf.delete, session_id)
        ctx.web.changed("sessions")

    return router
