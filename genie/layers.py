"""Wishes as layers. This reads one data file and runs nothing, so `--dump-config` can use it."""

from __future__ import annotations

from cordis_tools.names import NAME, wish_row
from genie.index import Entry, Grant, read_index
from runtime.layers import Layer
from runtime.patches import Entry as PatchEntry
from runtime.patches import Insert, parse_patch
from workbench.launcher.launch import Launch


def wish_layers(launch: Launch) -> list[Layer]:
    """In the order granted. A wish that is not running keeps its row, disabled."""
    index = read_index(launch.home)
    folders = sorted(path.name for path in launch.home.glob("wishes/*") if NAME.fullmatch(path.name))
    granted = sorted(
        (name for name in index if index[name].grants), key=lambda name: index[name].grants[0].at
    )
    return [_layer(launch, name, index.get(name, Entry())) for name in dict.fromkeys([*granted, *folders])]


def running_grant(launch: Launch, entry: Entry) -> Grant | None:
    grant = entry.in_force
    return grant if grant and entry.fault is None and grant.applies_in(launch.workspace) else None


def _layer(launch: Launch, name: str, entry: Entry) -> Layer:
    row, where, grant = wish_row(name), f"wish {name}", running_grant(launch, entry)
    if grant is None:
        return Layer(where, [Insert(row, {"name": f"wish:{name}", "disabled": True}, where)], optional=True)

    def load(_name: str) -> object:
        from genie.mount import WishPlugin

        return WishPlugin(name, grant)

    # The hash is in the name, so that approving another version is a change that the loader sees.
    fields = {"name": f"wish:{name}@{grant.hash[:16]}"}
    entries: list[PatchEntry] = []
    for item in parse_patch(grant.patch, where) if grant.patch else [Insert(row, {}, where)]:
        own = isinstance(item, Insert) and item.id == row
        entries.append(Insert(row, {**item.fields, **fields}, where) if own else item)
    return Layer(where, entries, optional=True, load=load)
