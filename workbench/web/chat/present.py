"""What a page shows of a session beside its transcript: how things stand just now."""

from __future__ import annotations

from contextlib import suppress

from runtime import CordisError
from workbench import Context
from workbench.sessions.log import Session
from workbench.text import one_line, printable
from workbench.web.chat.conversation import Conversation
from workbench.web.chat.feeds import Feed
from workbench.web.chat.questions import Asked
from workbench.web.chat.service import Conversations
from workbench.web.chat.transcript import Data


def present(ctx: Context, conversations: Conversations, feed: Feed) -> Data:
    session, held = ctx.sessions.open.get(feed.id), conversations.held.get(feed.id)
    totals = feed.transcript.totals()
    return {
        "title": _title(conversations, feed),
        "status": conversations.status(feed.id),
        "questions": [_question(asked) for asked in conversations.questions.of(feed.id)],
        "unsent": _unsent(held) if held else [],
        "outputs": dict(held.outputs) if held else {},
        "usage": str(totals) if totals.calls else "",
        "model": _model(ctx, feed, session),
        "permission": ctx.permissions.mode_of(session or _as_if_resumed(feed)),
        "problem": feed.problem,
    }


def _title(conversations: Conversations, feed: Feed) -> str:
    with suppress(OSError):  # Without the row `persistence`, there is no file.
        return conversations.shelf.listing(feed.id).title
    return ""


def _unsent(held: Conversation) -> list[Data]:
    waiting = held.unsent().items()
    return [{"mode": mode, "text": one_line(item.text, 200)} for mode, items in waiting for item in items]


def _question(asked: Asked) -> Data:
    """With hidden and reordering characters spelt out, so that what is read is what is allowed."""
    question = asked.question
    texts = {"title": question.title, "detail": question.detail, "rule": question.rule}
    shown = {name: text and printable(text) for name, text in texts.items()}
    return {"id": asked.id, **shown, "link": question.link, "answers": question.answers}


def _model(ctx: Context, feed: Feed, session: Session | None) -> str | None:
    chosen = feed.transcript.choices.get("llm/model")
    if chosen and not session and not ctx.launch.model:
        return chosen.data.get("model")
    with suppress(CordisError):
        return ctx.llm.config(feed.id).model
    return None


def _as_if_resumed(feed: Feed) -> Session:
    """Enough of a stored session for policy to say what mode it would get. It is attached to no log."""
    session = Session(feed.id, None, lambda _: None, lambda _: None)
    session.restore(list(feed.transcript.choices.values()))
    return session
