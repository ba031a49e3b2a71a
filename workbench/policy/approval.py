"""The `approval` service: asking a person. Anything but an explicit yes is a no."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum

from workbench import Context, Effect, registrar
from workbench.sessions.log import Session

inject = ["sessions"]


class Answer(StrEnum):
    NO = "no"
    ONCE = "once"
    SESSION = "session"
    """Yes, and to this exact rule for the rest of the session."""
    NETWORK = "network"
    """Only the network, for this one call."""


@dataclass(frozen=True, slots=True)
class Question:
    title: str
    detail: str = ""
    rule: str | None = None
    """Exactly what a yes for the session would cover. It is shown before it is stored."""
    offer_network: bool = False

    @property
    def answers(self) -> list[Answer]:
        optional = {Answer.SESSION: self.rule is not None, Answer.NETWORK: self.offer_network}
        return [answer for answer in Answer if optional.get(answer, True)]


Person = Callable[[Question], Awaitable[Answer]]


class Approval:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._people: list[Person] = []
        self._rules: dict[str, set[str]] = {}
        self._one_at_a_time = asyncio.Lock()
        ctx.on("session/closed", lambda session: self._rules.pop(session.id, None))

    @property
    def present(self) -> bool:
        """Whether there is anybody to ask."""
        return bool(self._people)

    @registrar
    def answerer(self, caller: Context, person: Person, /) -> Effect:
        """An app that can put a question to a person registers the function that does."""
        effect = caller.defer(lambda: self._people.remove(person), "approval answerer")
        self._people.append(person)
        return effect

    async def ask(self, session: Session, question: Question) -> Answer:
        async with self._one_at_a_time:
            rules = self._rules.setdefault(session.id, set())
            if question.rule in rules:
                return Answer.SESSION
            # Not the detail: a review quotes other sessions, and plugins can listen to this log.
            session.append("approval/asked", title=question.title, rule=question.rule)
            answer = Answer.NO
            try:
                answer = await self._put(question)
            finally:
                session.append("approval/answered", title=question.title, answer=answer.value)
            if answer is Answer.SESSION and question.rule:
                rules.add(question.rule)
            return answer

    async def _put(self, question: Question) -> Answer:
        if not self._people:
            return Answer.NO
        try:
            answer = await self._people[-1](question)
        except Exception as error:
            self._ctx.fiber.report(error)
            return Answer.NO
        return Answer(answer) if answer in question.answers else Answer.NO


async def ask(ctx: Context, session: Session, question: Question) -> Answer:
    """Ask through the `approval` service. If that row is missing, the answer is no."""
    approval: Approval | None = ctx.get("approval")
    return await approval.ask(session, question) if approval else Answer.NO


def somebody_present(ctx: Context) -> bool:
    approval: Approval | None = ctx.get("approval")
    return approval is not None and approval.present


def apply(ctx: Context) -> None:
    ctx.provide("approval", Approval(ctx))
