"""The terminal chat: streaming replies, approvals and slash commands."""

from __future__ import annotations

import asyncio
import signal
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from runtime.errors import explain
from workbench import Context, LogEvent
from workbench.apps.keyboard import Keyboard, discard_typed_ahead, read_line
from workbench.apps.progress import progress_line
from workbench.errors import UsageError
from workbench.policy.approval import Answer, Question
from workbench.sessions.log import Session
from workbench.text import one_line, printable

inject = ["launch", "sessions", "loop", "llm", "commands"]

KEYS = {
    Answer.ONCE: ("y", "yes", "yes, once"),
    Answer.SESSION: ("a", "always", "always, in this session"),
    Answer.NETWORK: ("w", "network", "with the network only"),
    Answer.NO: ("n", "no", "no"),
}


class Screen:
    """All output passes here, so that no text from a model, file or plugin can act on the terminal."""

    def __init__(self) -> None:
        self._mid_line = False
        self._keyboard = Keyboard()

    def write(self, text: str) -> None:
        if text:
            print(printable(text), end="", flush=True)
            self._mid_line = not text.endswith("\n")

    def line(self, text: str = "") -> None:
        self.write(("\n" if self._mid_line else "") + (f"{text}\n" if text else ""))

    async def ask(self, prompt: str) -> str | None:
        self.line()
        self.write(prompt)
        answer = await read_line(self._keyboard)
        self._mid_line = answer is None or not sys.stdin.isatty()  # A terminal has echoed the Enter.
        return answer

    def show(self, event: LogEvent) -> None:
        if event.type == "assistant/chunk":
            self.write(event.data["text"])
        elif line := progress_line(event):
            self.line(line)


class Chat:
    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._screen = Screen()
        self._leaving = False

    async def run(self) -> int:
        ctx, screen = self._ctx, self._screen
        if ctx.launch.task is not None or ctx.launch.json:
            raise UsageError('The chat takes no task. Use: workbench run "TASK"')
        screen.line(
            f"Cordis Workbench, with {ctx.llm.model()} in {ctx.launch.workspace}. /help lists commands."
        )
        session = await ctx.sessions.begin()
        ctx.on("session/event", screen.show)
        if approval := ctx.get("approval"):
            approval.answerer(self._put)
        try:
            while not self._leaving and (line := await screen.ask("\nyou> ")) is not None:
                if line.strip():
                    await self._interruptible(self._handle(session, line))
        finally:
            screen.line()
            await ctx.sessions.close(session)
        return 0

    def help(self) -> str:
        """List the commands."""
        commands = self._ctx.commands.registered.visible(self._ctx.sessions.current())
        lines = [
            f"/{name:<10} {one_line(entry.value.description)}" for name, entry in sorted(commands.items())
        ]
        return "\n".join([*lines, "Ctrl-C stops a turn. Ctrl-D leaves."])

    def exit(self) -> None:
        """Leave."""
        self._leaving = True

    async def _handle(self, session: Session, line: str) -> None:
        ctx = self._ctx
        try:
            if ctx.commands.looks_like_one(line):
                self._screen.line(await ctx.commands.run(session, line))
            elif error := (await ctx.loop.turn(session, line)).error:
                self._screen.line(f"Error: {error}")
        except Exception as error:
            self._screen.line(f"Error: {explain(error)}")

    async def _interruptible(self, work: Awaitable[None]) -> None:
        task = asyncio.ensure_future(work)
        try:
            with _interrupt_cancels(task):
                await task
        except asyncio.CancelledError:
            if (current := asyncio.current_task()) and current.cancelling():
                raise
            self._screen.line("Stopped.")

    async def _put(self, question: Question) -> Answer:
        screen = self._screen
        screen.line(_quoted(question.detail))
        screen.line(f"? {question.title}")
        if question.rule:
            screen.line(f"  'always' would allow:\n{_quoted(question.rule)}")
        offered = {answer: keys for answer, keys in KEYS.items() if answer in question.answers}
        discard_typed_ahead()  # What was typed before the question was shown is no answer to it.
        typed = await screen.ask(
            f"  {', '.join(f'[{key}] {meaning}' for key, _, meaning in offered.values())}: "
        )
        return next(
            (answer for answer, keys in offered.items() if (typed or "").strip().lower() in keys[:2]),
            Answer.NO,
        )


def _quoted(text: str) -> str:
    """With a margin, so that no line of a command or a plugin's source can pass for the question."""
    return "\n".join(f"  | {line}" for line in text.split("\n")) if text else ""


@contextmanager
def _interrupt_cancels(task: asyncio.Future[None]) -> Iterator[None]:
    """Ctrl-C stops the turn. A second one breaks out even of code that never yields."""

    def interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        task.get_loop().call_soon_threadsafe(task.cancel)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def apply(ctx: Context) -> None:
    chat = Chat(ctx)
    # Here and not when the chat starts, by which time a wish could have taken one of the names.
    ctx.commands.register(chat.help)
    ctx.commands.register(chat.exit)
    ctx.commands.register(chat.exit, "quit")
    ctx.provide("app", chat)
