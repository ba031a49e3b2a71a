"""A bench for a plugin that is still in its author's folder."""

from __future__ import annotations

import tomllib
from dataclasses import replace
from importlib.util import decode_source
from pathlib import Path

import pytest

from runtime import CordisError
from runtime.modules import Modules
from runtime.patches import read_patch
from runtime.plugin import injections
from runtime.sources import import_plugin
from workbench.confined.bench import Bench, LocalBench
from workbench.confined.in_process import HostPlugin
from workbench.confined.source import PLUGIN_FILE, PluginSource
from workbench.packages.installed import BUNDLE_GROUP, inserted, patch_of


def local_bench(root: Path, workspace: Path, monkeypatch: pytest.MonkeyPatch) -> Bench:
    """`root` is a wish's plugin.py, or a package's pyproject.toml."""
    is_wish = root.name == PLUGIN_FILE
    row, name, folder = (
        (root.parent.name, PLUGIN_FILE, root.parent) if is_wish else _first_row(root, monkeypatch)
    )
    plugin, declarations = _load(name, folder)
    permissions = frozenset(getattr(declarations, "permissions", () if is_wish else ("host",)))
    for variable in (item.removeprefix("env:") for item in permissions if item.startswith("env:")):
        monkeypatch.setenv(variable, f"test-{variable}")  # As in a confined test.
    return LocalBench(PluginSource(row, {}, permissions=permissions), workspace, lambda ctx, origin: plugin)


def _load(name: str, folder: Path) -> tuple[object, object]:
    """What to mount, and what holds its declarations."""
    if not name.endswith(".py"):
        return (plugin := import_plugin(name)), plugin
    path = folder / name
    files = {file.name: decode_source(file.read_bytes()) for file in path.parent.glob("*.py")}
    source = PluginSource(str(path.parent), {**files, PLUGIN_FILE: files[path.name]})
    module = Modules(files, source.name).load(path.name)
    # A HostPlugin runs the source afresh at each mount, so that `bench.restart` forgets its globals.
    return HostPlugin(replace(source, inject=injections(module))), module


def _first_row(project: Path, monkeypatch: pytest.MonkeyPatch) -> tuple[str, str, Path]:
    """The id and name of the first plugin that the package's bundle inserts, and the bundle's folder."""
    modules = tomllib.loads(project.read_text("utf-8"))["project"]["entry-points"][BUNDLE_GROUP].values()
    for base in (project.parent, project.parent / "src"):
        for patch in filter(Path.is_file, (base / patch_of(module) for module in modules)):
            for row in inserted(read_patch(patch)):
                if "name" in row.fields:
                    monkeypatch.syspath_prepend(base)
                    return row.id, row.fields["name"], patch.parent
    raise CordisError(f"No bundle of {project} has a cordis.patch.yml that inserts a plugin.")
