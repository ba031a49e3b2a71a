"""The loader keeps the mounted plugins equal to a tree of rows."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from runtime.context import Context
from runtime.errors import ConfigError, CordisError, explain
from runtime.fiber import Fiber, State
from runtime.layers import Row, Tree
from runtime.patches import Env
from runtime.plugin import injections
from runtime.sources import load_plugin, revision


@dataclass(frozen=True, slots=True)
class Mount:
    row: Row
    source: bytes | None
    plugin: object
    fiber: Fiber

    @property
    def problem(self) -> str | None:
        """Why the row is not running, or None if it is."""
        if self.fiber.error is not None:
            return f"{self.row.where}: {self.row.id} failed: {explain(self.fiber.error)}"
        if self.fiber.state is State.PENDING:
            return f"{self.row.id} is waiting for: {', '.join(self.fiber.waiting_for)}"
        return None


class Unloadable:
    """Stands in for a plugin that could not be imported, so that its row shows as failed."""

    def __init__(self, error: BaseException) -> None:
        self.error = error

    def apply(self, ctx: Context, config: object) -> None:
        raise self.error


class Loader:
    def __init__(self, ctx: Context, environ: Mapping[str, str]) -> None:
        self.tree = Tree()
        self.mounts: dict[str, Mount] = {}
        self._ctx = ctx
        self._environ = environ
        self._lock = asyncio.Lock()

    async def apply(self, tree: Tree, *, keep_failures: bool = False) -> None:
        """Change only the rows that differ. If that makes a row fail, go back and raise.

        With `keep_failures`, as at start-up, a row that fails stays failed and the rest run.
        """
        async with self._lock:
            old_tree, old_mounts = self.tree, dict(self.mounts)
            old_errors = {row_id for row_id, mount in old_mounts.items() if mount.fiber.error}
            await self._become(tree, {})
            broken = [
                str(mount.problem)
                for row_id, mount in self.mounts.items()
                if mount.fiber.error
                and not (row_id in old_errors and mount.fiber is old_mounts[row_id].fiber)
            ]
            if broken and not keep_failures:
                await self._become(old_tree, old_mounts)
                raise CordisError("\n".join([*broken, "The change was rolled back."]))

    def problems(self) -> list[str]:
        return [problem for mount in self.mounts.values() if (problem := mount.problem)]

    async def _become(self, tree: Tree, loaded: Mapping[str, Mount]) -> None:
        """`loaded` holds plugins to reuse: a rollback must not read again the file that broke."""
        wanted = {row.id: row for row in tree.rows.values() if tree.enabled(row)}
        sources = {
            row_id: loaded[row_id].source if row_id in loaded else revision(row)
            for row_id, row in wanted.items()
        }
        for row_id in reversed(self._outdated(wanted, sources)):
            await self.mounts.pop(row_id).fiber.dispose()
        for row_id, row in wanted.items():
            if kept := self.mounts.get(row_id):
                self.mounts[row_id] = Mount(row, kept.source, kept.plugin, kept.fiber)
            else:
                plugin = loaded[row_id].plugin if row_id in loaded else _load(row, sources[row_id])
                self.mounts[row_id] = Mount(row, sources[row_id], plugin, self._mount(row, plugin))
        self.mounts = {row_id: self.mounts[row_id] for row_id in wanted}
        self.tree = tree
        await self._ctx.kernel.settled()

    def _outdated(self, wanted: Mapping[str, Row], sources: Mapping[str, bytes | None]) -> list[str]:
        outdated: dict[str, None] = {}
        for row_id, mount in self.mounts.items():
            row = wanted.get(row_id)
            if (
                row is None
                or row.parent in outdated
                or _essence(row) != _essence(mount.row)
                or sources[row_id] != mount.source
            ):
                outdated[row_id] = None
        return list(outdated)

    def _mount(self, row: Row, plugin: object) -> Fiber:
        parent = self._ctx if row.parent is None else self._inside(self.mounts[row.parent])
        if row.isolate:
            parent = parent.isolate(*row.isolate)
        try:
            config = self._with_variables(row.config)
        except ConfigError as error:
            plugin, config = Unloadable(error), None
        return parent.plugin(plugin, config, name=row.id, labels={"row": row.id})

    def _inside(self, group: Mount) -> Context:
        assert group.fiber.ctx is not None, "a group injects nothing, so it loads at once"
        return group.fiber.ctx

    def _with_variables(self, value: Any) -> Any:
        if isinstance(value, Env):
            if value.name not in self._environ:
                raise ConfigError(f"the variable {value.name} is not set. Set it, or remove the `!env`.")
            return self._environ[value.name]
        if isinstance(value, dict):
            return {key: self._with_variables(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._with_variables(item) for item in value]
        return value


def _essence(row: Row) -> tuple[object, ...]:
    # By repr, because 1 == True and a change from one to the other is still a change.
    return (row.name, row.parent, repr(row.config or {}), tuple(row.isolate))


def _load(row: Row, source: bytes | None) -> object:
    if row.is_group:
        return _group
    try:
        plugin = load_plugin(row, source)
        injections(plugin)
    except (Exception, SystemExit) as error:
        return Unloadable(error)
    return plugin


def _group(ctx: Context) -> None:
    """A group does nothing itself. Its rows are mounted under its context."""
