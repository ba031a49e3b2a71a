"""Keeping: from a plugin's source to a pending wish, and on a person's yes to a running one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from cordis_tools.names import check_name
from genie import approval, lifecycle
from genie.examine import Examination, examine
from genie.files import PROJECT_FILE, Files, as_read_back
from genie.listing import docstring_of, purpose_of
from genie.package import packaging
from genie.review import build_review
from genie.review_text import render
from genie.service import Genie
from genie.store import Store, Wish
from runtime import CordisError
from sandbox.bridge.record import Record
from workbench import Context
from workbench.policy.approval import Answer, Question, ask, somebody_present
from workbench.sessions.log import Session
from workbench.text import one_line


@dataclass(frozen=True, slots=True)
class Kept:
    message: str
    approved: bool = False


async def keep(
    ctx: Context,
    session: Session,
    name: str,
    source: Files,
    purpose: str,
    mode: lifecycle.Mode,
    live: Record | None,
) -> Kept:
    """`live` is what the same source registered as a prototype, if it is running as one."""
    genie: Genie = ctx.service("genie")
    store = genie.store
    if mode == "update" and not genie.config.allow_update:
        raise CordisError("Updating a wish is turned off (`allow_update` on the row genie). Use a new name.")
    existing = store.find(check_name(name))
    lifecycle.check_may_propose(existing, name, mode)
    purpose = purpose or docstring_of(source)
    files = as_read_back({**_surroundings(name, purpose, existing), **source})
    examination = await examine(ctx, name, files)
    if objection := approval.objection_to(ctx, store, examination) or _unsteady(examination, live):
        raise CordisError(f"Not kept. {objection}")
    lifecycle.propose(store, name, files, mode, came_from=_provenance(ctx, session))
    wish = store.get(name)
    if wish.state == "active":
        return Kept(f"The wish {name} is already approved with exactly this source.")
    waits = (
        "the approved version stays in force" if wish.entry.in_force else "it does not run in other sessions"
    )
    pending = f"Kept {name}, pending review ({examination.tests.summary}). Until it is approved, {waits}."
    if not somebody_present(ctx):
        return Kept(f"{pending} Tell the user to run: workbench wish approve {name}")
    review = await build_review(ctx, store, wish, examination)
    question = Question(f"Approve the wish {name}?", render(review), link=f"/wish/{name}")
    genie.under_review[question] = examination.hash
    try:
        answer = await ask(ctx, session, question)
    finally:
        genie.under_review.pop(question, None)
    if _is_approved(store, examination):  # On its page, say, and perhaps for one workspace only.
        return Kept(f"The user approved {name}.", approved=True)
    if answer is Answer.NO:
        return Kept(f"{pending} The user did not approve it now.")
    approval.approve(ctx, store, examination, review.workspace)
    return Kept(f"The user approved {name}.", approved=True)


def _is_approved(store: Store, examination: Examination) -> bool:
    wish = store.find(examination.source.name)
    grant = wish and wish.entry.fault is None and wish.entry.in_force
    return bool(grant and grant.hash == examination.hash)


def _surroundings(name: str, purpose: str, existing: Wish | None) -> Files:
    """The files that the model does not write. An update keeps them: helpers, dependencies, the layer."""
    fresh = packaging(name, purpose)
    if existing is None or existing.files is None:
        return fresh
    ours = existing.files.get(PROJECT_FILE) == packaging(name, purpose_of(existing))[PROJECT_FILE]
    return {**fresh, **existing.files, **({PROJECT_FILE: fresh[PROJECT_FILE]} if ours and purpose else {})}


def _unsteady(examination: Examination, live: Record | None) -> str | None:
    trial = examination.trial.record
    if live is None or trial is None or live == trial:
        return None
    return (
        f"It registers different things here and in an empty workspace: {live.difference(trial)}. "
        "`apply` must register the same every time. For prompt text that varies, pass a function."
    )


def _provenance(ctx: Context, session: Session) -> dict[str, Any]:
    request = one_line(session.latest("user/message").get("text", ""), 500)
    return {"session": session.id, "request": request, "workspace": str(ctx.launch.workspace)}
