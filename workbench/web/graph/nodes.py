"""The kernel's fibers and the loader's rows, as data without secrets."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from runtime import Fiber
from runtime.dump import redact
from runtime.errors import explain
from runtime.kernel import Kernel
from runtime.layers import Row
from runtime.loader import Loader
from runtime.services import Key
from workbench.origin import Origin
from workbench.text import clip

PROTOTYPES = "prototypes"
BUILT_IN = "launcher"
MAX_ERROR_CHARACTERS = 8_000


class Injection(BaseModel):
    service: str
    provider: str | None = Field(description="A plugin's id, or null if no plugin offers the service.")
    live: bool


class Setting(BaseModel):
    key: str
    value: str = Field(description="As JSON, with secrets hidden.")
    place: str = Field(description="The file and line that set it.")


class Node(BaseModel):
    id: str
    name: str
    state: str = Field(description="active, loading, pending, failed, or off for a disabled row.")
    layer: str
    changed_by: list[str] = []
    source: str | None = None
    locked: bool = False
    config: list[Setting] = []
    parent: str | None = None
    session: str | None = Field(None, description="For a prototype, the session that it reaches.")
    permissions: list[str] = ["host"]
    provides: list[str] = []
    injects: list[Injection] = []
    effects: list[str] = []
    error: str | None = None


class Graph(BaseModel):
    layers: list[str] = Field(description="From the bottom up.")
    plugins: list[Node]


def describe_graph(kernel: Kernel, loader: Loader) -> Graph:
    tree = loader.tree
    roots = (item.provider for item in kernel.services.provisions.values() if item.provider.parent is None)
    ids = _ids(dict.fromkeys([*roots, *kernel.fibers]), loader)
    nodes = [_describe(fiber, ids, loader) for fiber in ids]
    nodes += [
        Node(id=row.id, name=row.id, state="off", permissions=[], **_row_facts(row))
        for row in tree.rows.values()
        if not tree.enabled(row)
    ]
    used = dict.fromkeys(node.layer for node in nodes)
    order = dict.fromkeys([BUILT_IN, *(layer.name for layer in tree.layers), *used])
    return Graph(layers=[name for name in order if name in used], plugins=nodes)


def _ids(fibers: Iterable[Fiber], loader: Loader) -> dict[Fiber, str]:
    """A row keeps its id. Other names can repeat, as when two sessions have the same prototype."""
    rows = {mount.fiber: row_id for row_id, mount in loader.mounts.items()}
    seen = Counter[str]()
    ids = {}
    for fiber in fibers:
        origin = _origin(fiber)
        name = f"{fiber.name}@{origin.session}" if origin.session else fiber.name
        seen[name] += 1
        ids[fiber] = rows.get(fiber) or f"{name}#{seen[name]}"
    return ids


def _origin(fiber: Fiber) -> Origin:
    return fiber.labels.get("origin") or Origin(fiber.name)


def _describe(fiber: Fiber, ids: dict[Fiber, str], loader: Loader) -> Node:
    origin, mount = _origin(fiber), loader.mounts.get(fiber.labels.get("row", ""))
    if mount and mount.fiber is fiber:
        facts = _row_facts(mount.row)
    else:
        facts = {"layer": PROTOTYPES if origin.session else mount.row.set_by[0] if mount else BUILT_IN}
    parent = fiber.parent and fiber.parent.fiber
    return Node(
        id=ids[fiber],
        name=fiber.name,
        state=fiber.state,
        parent=ids.get(parent) if parent and parent.parent else None,
        session=origin.session,
        permissions=sorted(origin.permissions),
        provides=[provision.key[0] for provision in fiber.provisions],
        injects=[_injection(fiber.kernel, key, ids) for key in fiber.needs],
        effects=[effect.label for effect in fiber.ctx.scope.effects] if fiber.ctx else [],
        error=None if fiber.error is None else redact(clip(explain(fiber.error), MAX_ERROR_CHARACTERS)),
        **facts,
    )


def _injection(kernel: Kernel, key: Key, ids: dict[Fiber, str]) -> Injection:
    provision = kernel.services.provisions.get(key)
    provider = ids.get(provision.provider) if provision else None
    return Injection(service=key[0], provider=provider, live=kernel.services.is_live(key))


def _row_facts(row: Row) -> dict[str, Any]:
    """The row's own config, not its fiber's: there, each `!env` has become the variable's value."""
    config = [
        Setting(key=str(key), value=_as_json(value), place=row.places.get(key, row.where))
        for key, value in redact(row.config or {}).items()
    ]
    return {
        "layer": row.set_by[0],
        "changed_by": row.set_by[1:],
        "source": row.name,
        "locked": row.locked,
        "config": config,
    }


def _as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, default=str, skipkeys=True)
