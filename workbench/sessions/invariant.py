"""Model-visible means logged: a request that the log does not explain is never sent.

It projects the log a second time, on its own, so it does not depend on the history that it checks.
"""

from __future__ import annotations

from dataclasses import asdict

from workbench import Context
from workbench.errors import LogError
from workbench.llm.messages import Message, Prefix, Request
from workbench.sessions.history import History
from workbench.sessions.log import Session

inject = ["sessions", "llm"]


class Witness:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._history = History()
        self._fed = 0

    def discrepancy(self, request: Request) -> str | None:
        if request.aside:
            return None if self._was_asked(request) else "question"
        for event in self._session.events[self._fed :]:
            self._history.feed(event)
        self._fed = len(self._session.events)
        header = {"session": self._session.id, **self._session.latest("request/header")}
        if header != {**asdict(request.config), "messages": len(request.messages)}:
            return "config or number of messages"
        if request.prefix != self._history.prefix:
            return "system prompt or tool list"
        messages = list(request.messages)
        if messages != self._history.messages:
            return "messages"
        # Frozen objects that were equal once stay equal, and comparing an object with itself is free.
        self._history.messages = messages
        return None

    def _was_asked(self, request: Request) -> bool:
        sent = (request.config.model, request.prefix, request.messages)
        questions = (event.data for event in reversed(self._session.events) if event.type == "llm/question")
        return any(
            sent == (q["model"], Prefix(q["system"]), (Message("user", q["text"]),)) for q in questions
        )


def apply(ctx: Context) -> None:
    witnesses: dict[str, Witness] = {}
    ctx.on("session/closed", lambda session: witnesses.pop(session.id, None))

    @ctx.llm.check
    def matches_the_log(request: Request) -> None:
        session_id = request.config.session
        if session_id not in witnesses:
            witnesses[session_id] = Witness(ctx.sessions.open[session_id])
        if part := witnesses[session_id].discrepancy(request):
            raise LogError(
                f"The request was not sent: its {part} differs from the session log. "
                "A plugin changed it without logging; look at the listeners of llm/stream."
            )
