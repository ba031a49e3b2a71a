"""Puts one version of a wish to the test: its source, its tests, its tests without it, and a trial mount."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from cordis_tools.check import Checked, check_plugin
from cordis_tools.live import Live
from genie.files import Files, hash_of
from genie.index import Grant, registered_tools
from genie.package import Project, check_layer, default_config, read_project
from runtime import CordisError, State
from sandbox.bridge.functions import jsonable
from sandbox.bridge.host import ConfinedPlugin
from sandbox.bridge.record import Record
from workbench import Context
from workbench.confined.report import Report
from workbench.confined.source import TEST_FILE, PluginSource
from workbench.confined.testing import run_tests, trial_bench


@dataclass(frozen=True, slots=True)
class Trial:
    record: Record | None = None
    """None for a `host` wish, which cannot run unapproved, and for one that waits for a service."""
    prompt: str = ""
    error: str | None = None


@dataclass(frozen=True, slots=True)
class Examination:
    checked: Checked
    project: Project
    patch: str | None
    tests: Report
    passes_without_plugin: bool
    trial: Trial

    @property
    def source(self) -> PluginSource:
        return self.checked.source

    @property
    def hash(self) -> str:
        return hash_of(self.source.files)

    @property
    def record(self) -> dict[str, Any] | None:
        record: dict[str, Any] | None = jsonable(self.trial.record)
        return record

    @property
    def tools(self) -> list[str]:
        return registered_tools(self.record)

    @property
    def objection(self) -> str | None:
        """Why it can be neither kept nor approved."""
        if self.trial.error:
            return self.trial.error
        if not self.tests.passed:
            return f"Its tests must pass: {self.tests}"
        if self.passes_without_plugin:
            return "Its tests also pass without the plugin. Assert what it does, through `bench`."
        return None

    def grant(self, workspace: str | None = None) -> Grant:
        source, purpose = self.source, self.project.purpose or self.checked.purpose
        permissions = sorted(source.permissions)
        return Grant(
            self.hash,
            time.time(),
            workspace,
            purpose,
            list(source.inject),
            permissions,
            self.record,
            self.patch,
        )


async def examine(ctx: Context, name: str, files: Files) -> Examination:
    """Everything runs confined, in scratch workspaces. Raises if the source cannot even be tried."""
    confined = ctx.confined
    confined.warm_up(for_tests=True)
    project, checked = read_project(files), check_plugin(name, files, Live.of(ctx))
    source = checked.source
    patch = check_layer(name, files, source.permissions)
    if TEST_FILE not in files:
        raise CordisError(f"A wish needs tests, and there is no {TEST_FILE}.")
    await confined.clear(source.name)
    tests, control, trial = await asyncio.gather(
        run_tests(confined, source),
        run_tests(confined, source.emptied(), stop_early=True),
        _trial(ctx, source, default_config(name, files)),
    )
    return Examination(checked, project, patch, tests, control.passed, trial)


async def _trial(ctx: Context, source: PluginSource, config: Any) -> Trial:
    if "host" in source.permissions:
        return Trial()
    async with trial_bench(ctx.confined, source) as bench:
        if config:
            bench.configure(**config)
        try:
            prompt = await bench.prompt()
        except CordisError as error:
            waits = bench.fiber is not None and bench.fiber.state is State.PENDING
            return Trial() if waits else Trial(error=f"In an empty workspace: {error}")
        assert isinstance(bench.plugin, ConfinedPlugin)
        return Trial(bench.plugin.record, prompt)
