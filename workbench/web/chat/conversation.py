"""One session that the web app holds open, and the work that runs in it."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, Literal

from runtime import CordisError
from runtime.errors import explain
from workbench import Context, Input, ToolCall
from workbench.sessions.log import Session
from workbench.text import clip

PERSON = "user"
"""The `caller` of a tool call that a button made. Only calls without a caller are the model's."""
MAX_NOTE_CHARACTERS = 4_000
MAX_OUTPUT_CHARACTERS = 8_000

Delivery = Literal["steer", "queue"]


class Conversation:
    def __init__(self, ctx: Context, session: Session, changed: Callable[[], None]) -> None:
        self.session = session
        self.outputs: dict[str, str] = {}
        """By call id: the end of what a command that is still running has printed."""
        self._ctx = ctx
        self._changed = changed
        self._tasks: set[asyncio.Task[object]] = set()
        self._talking: asyncio.Task[object] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._tasks)

    def say(self, message: Input, delivery: Delivery) -> None:
        if self._talking is None or self._talking.done():
            self._talking = self._begin(partial(self._talk, message, set(self._tasks)))
        else:
            raise CordisError("A turn is running.")

    def unsent(self) -> list[dict[str, str]]:
        return []

    def printed(self, call_id: str, text: str) -> None:
        self.outputs[call_id] = (self.outputs.get(call_id, "") + text)[-MAX_OUTPUT_CHARACTERS:]

    def command(self, line: str) -> None:
        """It does not wait for a turn: /stop is how a person ends a prototype that holds one up."""
        self._begin(partial(self._command, line))

    def press(self, tool: str, **arguments: Any) -> None:
        """Call a tool for the person, through the guards and approval that the model's calls pass."""
        if self.busy:
            raise CordisError("The session is busy. Wait for it, or stop it first.")
        call = ToolCall(tool, arguments, os.urandom(6).hex(), self.session.id, PERSON)
        self._begin(partial(self._press, call))

    async def choose(self, model: str | None, permission: str | None) -> None:
        if model:
            self._ctx.llm.adapter(model)
            self._ctx.llm.choices.make(self.session, "model", model)
        if permission:
            await self._ctx.permissions.select(self.session, permission)

    async def stop(self) -> list[str]:
        for task in (tasks := set(self._tasks)):
            task.cancel()
        if tasks:
            await asyncio.wait(tasks)
        return []

    def _begin(self, work: Callable[[], Awaitable[None]]) -> asyncio.Task[object]:
        def ended(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            self._changed()

        self._tasks.add(task := self._ctx.task(work()))
        task.add_done_callback(ended)
        self._changed()
        return task

    async def _talk(self, message: Input, earlier: set[asyncio.Task[object]]) -> None:
        if earlier:  # A button or /compact may be about to add to the history.
            await asyncio.wait(earlier)
        await self._ctx.loop.turn(self.session, message.text, message.images)

    async def _command(self, line: str) -> None:
        text, failed = "Stopped.", True
        try:
            text, failed = await self._ctx.commands.run(self.session, line), False
        except Exception as error:
            text = explain(error)
        finally:
            self.session.append("command/result", line=line, text=text, is_error=failed)

    async def _press(self, call: ToolCall) -> None:
        outcome = await self._ctx.tools.execute(self.session, call)
        # No turn is open, so the note cannot come between a call of the model's and its result.
        result = clip(outcome.content, MAX_NOTE_CHARACTERS)
        self.session.append(
            "context/note", text=f"The user ran {call.name} with {call.arguments}:\n{result}", call=call.id
        )
