"""A confined plugin that may write, in a workbench where some sessions may not.

The kernel fixes a process's rights when it starts. So such a plugin has up to two workers, of which one
cannot write, and each call goes to the one that fits the session that it serves.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from runtime import Context
from sandbox.bridge.errors import NotPermitted
from sandbox.bridge.gate import Reach
from sandbox.bridge.holdings import Holding
from sandbox.bridge.host import ConfinedPlugin, Launcher
from sandbox.bridge.record import Record
from workbench.sessions.log import Session


@dataclass(frozen=True, slots=True)
class Rights:
    launcher: Callable[[bool], Launcher]
    """Of a worker that may write, or of one that may not."""
    may_write: Callable[[Session | None], bool]
    home: Session | None
    """A prototype's session."""
    caller: Callable[[], Session | None]


class WritingPlugin(ConfinedPlugin):
    def __init__(
        self,
        files: Callable[[], Mapping[str, str]],
        inject: Sequence[str],
        reach: Reach,
        rights: Rights,
        record: Record | None = None,
    ) -> None:
        super().__init__(files, inject, reach, rights.launcher(False), record)
        self._rights = rights
        self._writes = False
        self._twin: WritingPlugin | None = None
        self._served: set[str] = set()

    def apply(self, ctx: Context, config: object = None) -> Awaitable[None] | None:
        self._twin = None
        self._become(writes=self._rights.may_write(self._rights.home))
        return super().apply(ctx, config)

    async def suspend(self) -> None:
        await super().suspend()
        if self._twin:
            await self._twin.suspend()

    async def resume(self) -> None:
        await super().resume()
        if self._twin:
            await self._twin.resume()

    def output(self) -> str:
        return super().output() + (self._twin.output() if self._twin else "")

    async def stop_writing_for(self, session: Session) -> None:
        """End a writing worker that has served this session: it may have left threads or programs running."""
        rights = self._rights
        if self._twin:
            await self._twin.stop_writing_for(session)
        if self._writes and (session.id in self._served or session is rights.home):
            self._served.clear()
            await self._dismiss("a session that used it became read-only")
            if self.record and self.record.busy and rights.may_write(rights.home) and not self._refusal:
                self._ctx.task(self._connect())

    def _become(self, *, writes: bool) -> None:
        self._writes, self._launcher = writes, self._rights.launcher(writes)

    def _performer(self, holding: Holding) -> ConfinedPlugin:
        session = self._rights.caller()
        allowed = self._rights.may_write(session)
        performer = self if holding.pinned or allowed == self._writes else self._other()
        if performer._writes and not allowed:
            raise NotPermitted(
                f"{self._ctx.fiber.name} registered this after `apply`, in a worker that can write, "
                "so a read-only session cannot use it."
            )
        if performer._writes and session:
            performer._served.update(session.lineage)
        return performer

    def _other(self) -> WritingPlugin:
        """It runs the same `apply`, whose registrations are already in place."""
        if self._twin is None:
            twin = WritingPlugin(self._files, self.inject, self._reach, self._rights)
            twin._become(writes=not self._writes)
            twin._attach(self._ctx, self._config)
            twin.record = self.record
            twin._holdings.commit()
            self._twin = twin
        return self._twin
