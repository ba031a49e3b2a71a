"""The `genie` service: keeps the mounted wishes equal to the store, in every running workbench."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING

from pydantic import BaseModel

from cordis_tools.names import wish_row
from genie.index import Entry, index_path, read_index
from runtime import CordisError, Registered, State
from workbench import Context, ToolCall
from workbench.policy.approval import Answer, Question, ask

if TYPE_CHECKING:
    from genie.store import Store

inject = ["launch", "stack", "tools", "sessions", "confined"]

POLL_SECONDS = 0.2
# These change nothing that a guard would protect, and the agent needs them to propose a repair.
REPAIR_TOOLS = {"cordis_define", "cordis_test", "cordis_stop", "genie_keep", "genie_wish"}


class Config(BaseModel):
    allow_update: bool = True
    """Whether the model may propose a new version of an existing wish."""


class Genie:
    def __init__(self, ctx: Context, config: Config) -> None:
        self.config = config
        self.absent_guards: list[str] = []
        """Wishes that should be guarding here, and are not running."""
        self._ctx = ctx
        self._path = index_path(ctx.launch.home)
        self._seen: object = None
        self._syncing = asyncio.Lock()
        self._stand_in: Registered[[ToolCall], object] | None = None

    @cached_property
    def store(self) -> Store:
        from genie.store import Store

        return Store(self._ctx.launch.home)

    async def sync(self) -> None:
        """Mount what the store says now. It costs one `stat` when nothing has changed."""
        if self._stamp() == self._seen and not self._syncing.locked():
            return
        async with self._syncing:
            while (stamp := self._stamp()) != self._seen:
                self._seen = stamp
                await self._ctx.stack.refresh()
                self._check_health()
            self._ctx.stack.warn_of_problems()

    def quarantine(self, name: str, digest: str, fault: str) -> None:
        from genie.lifecycle import quarantine

        try:
            quarantine(self.store, name, digest, fault)
        except CordisError as error:
            self._ctx.launch.warn(str(error))

    def _stamp(self) -> object:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return (status.st_ino, status.st_mtime_ns, status.st_size)

    def _check_health(self) -> None:
        launch, absent = self._ctx.launch, []
        for name, entry in read_index(launch.home).items() if launch.layer_sources else ():
            grant = entry.in_force
            if grant and grant.applies_in(launch.workspace) and self._is_down(name, entry) and grant.protects:
                absent.append(name)
        self.absent_guards = absent
        if absent and not self._stand_in:
            self._stand_in = self._ctx.tools.guard(self.stand_in_for_absent_guards)
        elif self._stand_in and not absent:
            self._stand_in.dispose()
            self._stand_in = None

    def _is_down(self, name: str, entry: Entry) -> bool:
        """Whether it is not running although nobody turned it off. One that failed is quarantined."""
        from genie.mount import fault_of

        if entry.fault is not None:
            self._ctx.stack.warn_once(
                f"The wish {name} is quarantined. `workbench wish show {name}` says why."
            )
            return True
        loader = self._ctx.stack.loader
        mount = loader.mounts.get(wish_row(name))
        if mount is None:
            return wish_row(name) not in loader.tree.rows
        if entry.approved and (fault := fault_of(mount.fiber.error)):
            self.quarantine(name, entry.approved, fault)
        return mount.fiber.state is not State.ACTIVE

    async def stand_in_for_absent_guards(self, call: ToolCall) -> str | None:
        """A guard that is down must not silently stop guarding, so a person takes its place."""
        session = self._ctx.sessions.open[call.session]
        tool = self._ctx.tools.registered.find(call.name, session)
        if call.name in REPAIR_TOOLS or (tool and tool.value.read_only):
            return None
        names = ", ".join(self.absent_guards)
        question = Question(f"Allow {call.name}? The guard in {names} is not running.", str(call.arguments))
        if await ask(self._ctx, session, question) is not Answer.NO:
            return None
        return (
            f"the wish {names} should guard this call and is not running, so the call needs a person's yes. "
            "genie_list shows the fault. Propose a repair, or the user can restore or revoke the wish."
        )


def apply(ctx: Context, config: Config) -> None:
    genie = Genie(ctx, config)
    ctx.provide("genie", genie)

    @ctx.on("launch/ready")
    async def start(_launch: object) -> None:
        await genie.sync()
        ctx.every(POLL_SECONDS, genie.sync)

    @ctx.on("tools/pre-execute")
    async def sync_first(call: ToolCall, next: Callable[[], Awaitable[ToolCall]]) -> ToolCall:
        """So that a guard approved a moment ago already sees this call."""
        if call.caller is None:
            await genie.sync()
        return await next()
