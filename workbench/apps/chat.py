"""The terminal chat: streaming replies, approvals and slash commands."""

from __future__ import annotations

import asyncio
import signal
import sys
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from runtime.errors import explain
from workbench import Context, Input, LogEvent
from workbench.apps.keyboard import Keyboard, discard_typed_ahead, read_line
from workbench.apps.progress import progress_line, usage_line
from workbench.errors import UsageError
from workbench.policy.approval import Answer, Question
from workbench.sessions.log import Session
from workbench.text import clip, one_line, printable

inject = ["launch", "sessions", "loop", "llm", "commands", "inbox"]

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
        self.keyboard = Keyboard()

    def write(self, text: str) -> None:
        if text:
            print(printable(text), end="", flush=True)
            self._mid_line = not text.endswith("\n")

    def line(self, text: str = "") -> None:
        self.write(("\n" if self._mid_line else "") + (f"{text}\n" if text else ""))

    async def ask(self, prompt: str) -> str | None:
        self.line()
        self.write(prompt)
        answer = await read_line(self.keyboard)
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
        ctx.llm.model()  # Says how to set one before an empty session is logged.
        if approval := ctx.get("approval"):  # Before resuming, which may ask about prototypes.
            approval.answerer(self._put)
        session = await ctx.sessions.begin()
        self._greet(session)
        ctx.on("session/event", screen.show)
        try:
            while not self._leaving and (line := await screen.ask("\nyou> ")) is not None:
                if line.strip():
                    await self._interruptible(self._handle(session, line))
        finally:
            screen.line()
            await ctx.sessions.close(session)
        if session.history.messages and ctx.sessions.resumable:
            screen.line(f"To go on later: workbench --resume {session.id}")
        return 0

    def _greet(self, session: Session) -> None:
        ctx, screen = self._ctx, self._screen
        model = ctx.llm.config(session.id).model
        screen.line(f"Cordis Workbench, with {model} in {ctx.launch.workspace}. /help lists commands.")
        if said := session.latest("user/message"):
            screen.line(f"Resumed {session.id}. You last said: {one_line(said['text'], 200)}")
            screen.line(clip(session.latest("assistant/message").get("text", ""), 1000))

    def help(self) -> str:
        """List the commands."""
        commands = self._ctx.commands.registered.visible(self._ctx.sessions.current())
        lines = [
            f"/{name:<10} {one_line(entry.value.description)}" for name, entry in sorted(commands.items())
        ]
        return "\n".join(
            [
                *lines,
                "Typing during a turn steers it, and /queue TEXT waits for its end.",
                "Ctrl-C stops a turn. Ctrl-D leaves.",
            ]
        )

    def exit(self) -> None:
        """Leave."""
        self._leaving = True

    async def _handle(self, session: Session, line: str) -> None:
        ctx = self._ctx
        try:
            if ctx.commands.looks_like_one(line):
                self._screen.line(await ctx.commands.run(session, line))
            else:
                await self._converse(session, Input(line, "user"))
        except Exception as error:
            self._screen.line(f"Error: {explain(error)}")

    async def _converse(self, session: Session, message: Input) -> None:
        ctx, screen = self._ctx, self._screen
        # Lines from a pipe are a script, which expects each to be handled in turn.
        listening = ctx.task(self._listen(session)) if sys.stdin.isatty() else None
        try:
            if error := (await ctx.inbox.converse(ctx.loop, session, message)).error:
                screen.line(f"Error: {error}")
        finally:
            if listening:
                listening.cancel()
            screen.line(usage_line(session) or "")
            for unsent in ctx.inbox.take_back(session):
                screen.line(f"Not sent: {unsent.text}")

    async def _listen(self, session: Session) -> None:
        ctx = self._ctx
        while (typed := await self._screen.keyboard.typed_line()) is not None:
            line = typed.strip()
            if line.startswith("/queue "):
                ctx.inbox.queue(session, Input(line.removeprefix("/queue "), "user"))
            elif ctx.commands.looks_like_one(line):
                ctx.task(self._handle(session, line))  # It may outlast the turn.
            elif line:
                ctx.inbox.steer(session, Input(line, "user"))
        self._leaving = True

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
        said = (typed or "").strip()
        chosen = next((answer for answer, keys in offered.items() if said.lower() in keys[:2]), None)
        if chosen is None and " " in said:  # It was meant for the model, and is a no.
            self._ctx.inbox.steer(self._ctx.sessions.current(), Input(said, "user"))
        return chosen or Answer.NO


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
