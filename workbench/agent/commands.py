"""The `commands` service: what a person can run by typing /name."""

from __future__ import annotations

import inspect
import json
import re
from collections.abc import Callable
from dataclasses import dataclass

from runtime import CordisError, PluginError
from runtime.callables import accepts, call, name_of
from runtime.errors import did_you_mean
from sandbox.bridge.functions import TypedFunction
from workbench import Context, Effect, exposed, registrar
from workbench.origin import Named
from workbench.sessions.log import Session

inject = ["sessions"]

NAME = r"[\w-]{1,64}"
COMMAND_LINE = re.compile(rf"/({NAME})(?:\s+(.*))?", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Command:
    function: Callable[..., object]
    description: str


class Commands:
    def __init__(self, ctx: Context) -> None:
        self.registered: Named[Command] = Named("command")
        self._ctx = ctx

    @exposed()
    @registrar
    def register(
        self,
        caller: Context,
        function: Callable[..., object],
        /,
        name: str | None = None,
        timeout: float = 30.0,
    ) -> Effect:
        """Add /name for the user. `function(text)` gets the rest of the line, and returns what to show."""
        name = (name or name_of(function)).removeprefix("/")
        if not re.fullmatch(NAME, name):
            raise PluginError(f"{name[:80]!r} cannot name a command: use 1 to 64 letters, digits, _ or -.")
        if not (accepts(function, 1) or accepts(function, 0)):
            raise PluginError(f"The command /{name} must take one argument: the text after its name.")
        if isinstance(function, TypedFunction):
            function.allow(timeout)
        return self.registered.add(caller, name, Command(function, inspect.getdoc(function) or ""))

    def looks_like_one(self, line: str) -> bool:
        """True for `/name ...`, and not for a path such as `/etc/hosts is wrong`."""
        return COMMAND_LINE.fullmatch(line.strip()) is not None

    def knows(self, session: Session | None, line: str) -> bool:
        match = COMMAND_LINE.fullmatch(line.strip())
        return match is not None and self.registered.find(match[1], session) is not None

    async def run(self, session: Session, line: str) -> str:
        match = COMMAND_LINE.fullmatch(line.strip())
        name, text = (match[1], match[2] or "") if match else (line, "")
        entry = self.registered.find(name, session)
        if entry is None:
            hint = did_you_mean(name, self.registered.visible(session))
            raise CordisError(f"There is no command /{name.removeprefix('/')}.{hint}")
        function = entry.value.function
        with self._ctx.sessions.acting_for(session):
            shown = await (call(function, text) if accepts(function, 1) else call(function))
        return (
            shown
            if isinstance(shown, str)
            else ""
            if shown is None
            else json.dumps(shown, ensure_ascii=False)
        )


def apply(ctx: Context) -> None:
    ctx.provide("commands", Commands(ctx))
