"""Questions that wait for a person's answer from a page."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import dataclass

from runtime import CordisError
from workbench.policy.approval import Answer, Question
from workbench.sessions.log import Session


@dataclass(frozen=True, slots=True)
class Asked:
    id: str
    lineage: tuple[str, ...]
    """A child's question is also shown in its parents' conversations."""
    question: Question
    answer: asyncio.Future[Answer]


class Questions:
    def __init__(self, changed: Callable[[str], None]) -> None:
        self._open: dict[str, Asked] = {}
        self._changed = changed

    def of(self, session_id: str) -> list[Asked]:
        return [item for item in self._open.values() if session_id in item.lineage and not item.answer.done()]

    async def put(self, session: Session, question: Question) -> Answer:
        future: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        asked = Asked(secrets.token_hex(8), session.lineage, question, future)
        self._open[asked.id] = asked
        try:
            self._announce(asked)
            return await future
        finally:
            del self._open[asked.id]
            self._announce(asked)

    def answer(self, session_id: str, question_id: str, answer: Answer) -> None:
        """By id, so that a click meant for one question can never answer the next."""
        asked = next((item for item in self.of(session_id) if item.id == question_id), None)
        if asked is None:
            raise CordisError("That question is no longer open. It was answered, or its turn was stopped.")
        if answer not in asked.question.answers:
            raise CordisError(f"Answer this question with one of: {', '.join(asked.question.answers)}.")
        asked.answer.set_result(answer)

    def _announce(self, asked: Asked) -> None:
        for session_id in asked.lineage:
            self._changed(session_id)
