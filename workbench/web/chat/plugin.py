"""Mounts the `conversations` service, its routes and the Chat view."""

from __future__ import annotations

import asyncio

from workbench import Context, LogEvent
from workbench.web.chat.routes import conversation_routes
from workbench.web.chat.service import Config, Conversations

inject = ["web", "launch", "sessions", "loop", "llm", "commands", "tools", "approval", "permissions"]

SWEEP_SECONDS = 10


def apply(ctx: Context, config: Config) -> None:
    conversations = Conversations(ctx, config)

    @ctx.on("session/event")
    def logged(event: LogEvent) -> None:
        (conversations.changed if event.type == "user/message" else conversations.wake)(event.session)

    async def close_with_the_server() -> None:
        """While every other row is still there to log how the turns end."""
        await asyncio.shield(ctx.web.closing)
        await conversations.close()

    ctx.approval.answerer(lambda question: conversations.questions.put(ctx.sessions.current(), question))
    ctx.every(min(SWEEP_SECONDS, config.idle_seconds), conversations.release_idle)
    ctx.task(close_with_the_server())
    ctx.defer(conversations.close, "conversations")
    ctx.provide("conversations", conversations)
    ctx.web.routes(conversation_routes(ctx, conversations))
