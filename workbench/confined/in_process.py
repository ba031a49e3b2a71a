"""A plugin that was granted `host`: the same source, run in this process with the full context."""

from __future__ import annotations

import builtins
import os
from collections.abc import Awaitable, Callable
from inspect import isawaitable
from types import ModuleType
from typing import Any

from runtime import Context
from runtime.plugin import run_apply
from runtime.sources import run_module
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
        module = _Modules(self._source).load(PLUGIN_FILE.removesuffix(".py"))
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


class _Modules:
    """One plugin's modules. They import each other by plain name, unseen by the rest of the process."""

    def __init__(self, source: PluginSource) -> None:
        self._source = source
        self._prefix = f"cordis_host_{os.urandom(4).hex()}"
        self._loaded: dict[str, ModuleType] = {}

    def load(self, name: str) -> ModuleType:
        if name not in self._loaded:
            text, filename = self._source.modules[f"{name}.py"], f"{self._source.name}/{name}.py"
            module = self._loaded[name] = ModuleType(f"{self._prefix}_{name}")
            module.__dict__["__builtins__"] = {**vars(builtins), "__import__": self._import}
            run_module(module, text, filename)
        return self._loaded[name]

    def _import(self, name: str, *args: Any, **kwargs: Any) -> ModuleType:
        return self.load(name) if f"{name}.py" in self._source.modules else __import__(name, *args, **kwargs)
