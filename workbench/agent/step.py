"""The `agent` service: one logged exchange with the model. Any loop is built from these."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace

from runtime.events import unchanged
from workbench import Context
from workbench.agent.events import EVENTS, Input, Step, Stopping
from workbench.llm.messages import Reply, Request, RequestConfig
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
            step = await ctx.waterfall(
                "agent/inputs", Step(session.id, number, [*news.notes, *inputs]), unchanged
            )
            step = await ctx.waterfall("agent/pre-step", step, unchanged)
            session.append("step/start", step=number)
            try:
                news.commit()
                for item in step.inputs:
                    _log_input(session, item)
                config = await ctx.waterfall("agent/request", ctx.llm.config(session.id), unchanged)
                reply: Reply = await ctx.waterfall(
                    "agent/exchange", replace(config, session=session.id), self._ask_model
                )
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

    async def _ask_model(self, config: RequestConfig) -> Reply:
        ctx, session = self._ctx, self._ctx.sessions.open[config.session]
        history = session.history
        await ctx.briefing.ready_for(session, config.model)
        header = {name: value for name, value in asdict(config).items() if name != "session"}
        session.append("request/header", **header, messages=len(history.messages))

        def on_chunk(text: str, reasoning: str) -> None:
            session.append("assistant/chunk", text=text, reasoning=reasoning)

        assert history.prefix is not None
        reply = await ctx.llm.stream(Request(config, history.prefix, tuple(history.messages), on_chunk))
        session.append("assistant/message", **asdict(reply))
        return reply


def _log_input(session: Session, item: Input) -> None:
    data: dict[str, object] = {"text": item.text}
    if item.images:
        data["images"] = [asdict(image) for image in item.images]
    if item.kind == "briefing":
        data["briefing"] = True
    session.append("user/message" if item.kind == "user" else "context/note", **data)


def apply(ctx: Context) -> None:
    for event in EVENTS:
        ctx.declare(event)
    ctx.provide("agent", Agent(ctx))
