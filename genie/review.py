"""The review of one wish, as data. The terminal and every other app show this same model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from genie.examine import Examination
from genie.files import Files
from genie.store import Store, Wish
from workbench import Context


@dataclass(frozen=True, slots=True)
class Review:
    wish: Wish
    examination: Examination
    came_from: dict[str, Any]
    """The session, request and workspace, if the agent wrote it."""
    approved_files: Files | None
    """The approved version, if there is one and it is not this."""
    new_permissions: list[str]

    @property
    def workspace(self) -> str | None:
        """The one workspace that the current grant is for. A new version keeps that limit."""
        grant = self.wish.entry.grant
        return grant.workspace if grant else None


async def build_review(ctx: Context, store: Store, wish: Wish, examination: Examination) -> Review:
    grant = wish.entry.grant
    earlier = store.snapshot(grant.hash) if grant and grant.hash != examination.hash else None
    new = sorted(examination.source.permissions - set(grant.permissions)) if grant else []
    return Review(wish, examination, store.facts(examination.hash).get("came_from", {}), earlier, new)
