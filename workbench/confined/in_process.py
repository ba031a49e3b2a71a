"""A plugin that was granted `host`: the same source, run in this process with the full context."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from inspect import isawaitable
from types import ModuleType

from runtime import Context
from runtime.modules import Modules
from runtime.plugin import run_apply
from workbench.confined.source import PLUGIN_FILE, PluginSource


class HostPlugin:
    def __init__(self, source: PluginSource) -> None:
        self.inject = list(source.inject)
        self.before_commit: Callable[[], Awaitable[None]] | None = None
        """Runs once the source has been imported, just before its `apply`."""
        self._source = source
        self._suspended = False

    def apply(self, ctx: Context, config: object = None) -> object:
        self._fiber = ctx.fiber
        if self._suspended:
            return None
        module = Modules(self._source.modules, self._source.name).load(PLUGIN_FILE)
        return self._after_hook(module, ctx, config) if self.before_commit else run_apply(module, ctx, config)

    async def suspend(self) -> None:
        """Unload it, but keep its fiber, so that `resume` can load it again."""
        self._suspended = True
        await self._fiber.restart()

    async def resume(self) -> None:
        if self._suspended:
            self._suspended = False
            await self._fiber.restart()

    def output(self) -> str:
        """It prints to the workbench's own streams, so there is nothing to collect."""
        return ""

    async def _after_hook(self, module: ModuleType, ctx: Context, config: object) -> None:
        assert self.before_commit is not None
        await self.before_commit()
        if isawaitable(result := run_apply(module, ctx, config)):
            await result
