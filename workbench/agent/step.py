"""The `agent` service: one logged exchange with the model. Any loop is built from these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from runtime.events import unchanged
from workbench import Context
from workbench.agent.events import EVENTS, Input, Step, Stopping
from workbench.llm.messages import Reply, Request
from workbench.sessions.log import Session

inject = ["sessions", "briefing", "llm", "tools"]


class Agent:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx

    async def step(self, session: Session, inputs: Sequence[Input] = ()) -> Reply:
        """Say `inputs` to the model, and run the tools that it calls."""
        ctx, number = self._ctx, session.latest("step/start").get("step", 0) + 1
        with ctx.sessions.acting_for(session):
            news = await ctx.briefing.prepare(session, refresh=bool(inputs))
            proposed = Step(session.id, number, [*news.notes, *inputs])
            step = await ctx.waterfall("agent/pre-step", proposed, unchanged)
            session.append("step/start", step=number)
            try:
                news.commit()
                for item in step.inputs:
                    session.append(
                        "user/message" if item.kind == "user" else "context/note",
                        text=item.text,
                        **({"images": [asdict(image) for image in item.images]} if item.images else {}),
                    )
                reply = await self._ask_model(session)
                await ctx.tools.answer(session, reply.calls, cut_short=reply.finish != "stop")
            finally:
                session.append("step/end", step=number)
        return reply

    async def objection_to_stopping(self, session: Session, answer: str) -> str | None:
        with self._ctx.sessions.acting_for(session):
            objection: str | None = await self._ctx.serial(
                "agent/turn-stopping", Stopping(session.id, answer)
            )
        return objection

    async def _ask_model(self, session: Session) -> Reply:
        ctx, history = self._ctx, session.history
        config = await ctx.waterfall("agent/request", ctx.llm.config(session.id), unchanged)
        config = replace(config, session=session.id)
        header = {name: value for name, value in asdict(config).items() if name != "session"}
        session.append("request/header", **header, messages=len(history.messages))

        def on_chunk(text: str, reasoning: str) -> None:
            session.append("assistant/chunk", text=text, reasoning=reasoning)

        assert history.prefix is not None
        reply = await ctx.llm.stream(Request(config, history.prefix, tuple(history.messages), on_chunk))
        session.append("assistant/message", **asdict(reply))
        return reply


def apply(ctx: Context) -> None:
    for event in EVENTS:
        ctx.declare(event)
    ctx.provide("agent", Agent(ctx))
