"""From a row's `name` to a plugin: `package.module`, `package.module:object` or `./file.py`."""

from __future__ import annotations

import importlib
import linecache
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from runtime.errors import PluginError

if TYPE_CHECKING:
    from runtime.layers import Row


def source_file(row: Row) -> Path | None:
    """The file that a row names, if it names one."""
    if row.name is None or row.layer.load or not row.name.endswith(".py"):
        return None
    folder = row.layer.path.parent if row.layer.path else Path("/")
    return (folder / Path(row.name).expanduser()).resolve()


def revision(row: Row) -> bytes | None:
    """What must be equal for a mounted row to count as unchanged. Sizes and times can miss an edit."""
    path = source_file(row)
    try:
        return path.read_bytes() if path else None
    except OSError:
        return None


def load_plugin(row: Row, source: bytes | None) -> object:
    assert row.name is not None
    if row.layer.load:
        return row.layer.load(row.name)
    if path := source_file(row):
        if source is None:
            raise PluginError(f"cannot read {path}.")
        return run_module(ModuleType(f"cordis_plugin_{row.id}"), source, str(path))
    module, _, attribute = row.name.partition(":")
    try:
        plugin = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise PluginError(f"there is no module {module!r}. Install it, or name a file: ./plugin.py") from None
    return getattr(plugin, attribute) if attribute else plugin


def run_module(module: ModuleType, source: bytes | str, filename: str) -> ModuleType:
    """Run source in a fresh module. No bytecode is cached, so an edit always takes effect."""
    module.__file__ = filename
    sys.modules[module.__name__] = module  # dataclasses and pydantic look a class's module up by name.
    if isinstance(source, str):
        # It exists only in memory. With no time given, tracebacks never look for a file of that name.
        linecache.cache[filename] = (
            len(source),
            None,
            [f"{line}\n" for line in source.split("\n")],
            filename,
        )
    exec(compile(source, filename, "exec", dont_inherit=True), module.__dict__)
    return module
