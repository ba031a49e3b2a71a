"""The `stack` service: the layers of one launch, and the loader that keeps them mounted."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from runtime.layers import Layer, Rules, Tree, compose
from runtime.loader import Loader
from runtime.patches import Change
from runtime.profiles import find_profile
from runtime.sources import source_file
from workbench.launcher.extensions import extensions
from workbench.launcher.launch import Launch
from workbench.packages.installed import installed_layers

BUNDLES = Path(__file__).parent.parent / "bundles"
PROFILES = {
    "chat": ("base", "chat"),
    "headless": ("base", "headless"),
    "minimal": ("base", "headless", "minimal"),
}
RULES = Rules(
    policy_rows=frozenset(
        {"sandbox", "approval", "permissions", "tools", "fs", "subprocess", "genie", "confined"}
    ),
    may_be_absent=lambda row_id: row_id.startswith("wish-"),
)


class Layers:
    """Reads the layers in their order. This imports no plugin and writes nothing."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self.profile = find_profile(launch.profile, launch.home, PROFILES)
        self._bundles = self.profile.bundle_layers({path.stem: path for path in BUNDLES.glob("*.yml")})
        self._bundles += installed_layers(launch, self.profile)
        self._sources = [point.load() for point in extensions("layers").values() if launch.layer_sources]
        self._own = self.profile.user_layers(launch.patches)

    def compose(self) -> Tree:
        sourced = [layer for source in self._sources for layer in source(self._launch)]
        return compose([*self._bundles, *sourced, *self._own, *self._command_line()], RULES)

    def _command_line(self) -> list[Layer]:
        launch = self._launch
        settings: list[tuple[str, str, str, Any]] = [
            ("--model", "llm", "model", launch.model),
            ("--permission", "permissions", "mode", launch.permission),
            ("--allow", "permissions", "allow", list(launch.allow)),
        ]
        changes = [
            Change(row, {"config": {key: value}}, flag, merge=True)
            for flag, row, key, value in settings
            if value
        ]
        return [Layer("command line", changes, user=True)] if changes else []


class Stack:
    def __init__(self, launch: Launch, layers: Layers, loader: Loader) -> None:
        self.loader = loader
        self._launch = launch
        self._layers = layers
        self._changing = asyncio.Lock()
        self._warned: set[str] = set()

    async def refresh(self) -> None:
        """Ask the layer sources again, and mount what differs. A row that fails stays failed."""
        async with self._changing:
            await self.loader.apply(self._layers.compose(), keep_failures=True)

    async def steady(self) -> None:
        """Wait out a change, during which a guard may be between two of its versions."""
        if self._changing.locked():
            async with self._changing:
                pass

    def warn_of_problems(self) -> None:
        warnings = self.loader.tree.warnings if self._launch.layer_sources else []
        for text in [*warnings, *self.loader.problems()]:
            self.warn_once(text)

    def warn_once(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._launch.warn(text)

    def loaded_files(self) -> list[Path]:
        """Patch files and plugin files. Whoever can write one can run code in this process."""
        tree = self.loader.tree
        files = [layer.path for layer in tree.layers if layer.user] + [
            source_file(row) for row in tree.rows.values()
        ]
        return [path for path in files if path is not None]
