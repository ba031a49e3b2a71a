"""The permissions that a plugin's source appears to need, and where.

This is advice for the author and the reviewer. What a plugin can do is decided by the kernel and the host.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

import libcst as cst

from cordis_tools.facts import Facts
from cordis_tools.live import Live
from sandbox.bridge.exposure import exposed_methods, exposure_of
from workbench.tools.registry import Tools

READS = re.compile(r"open|.+\.(read_text|read_bytes|glob|rglob|iterdir)|os\.(listdir|scandir|walk)")
WRITES = re.compile(
    r".+\.(write_text|write_bytes|unlink|mkdir|touch)|os\.(remove|makedirs|rename)|shutil\.(copy|move|rm)\w*"
)
RUNS = re.compile(r"subprocess\.\w+|os\.(system|popen|fork|exec\w+)|asyncio\.create_subprocess_\w+")


@dataclass(frozen=True, slots=True)
class Need:
    permission: str
    what: str
    facts: Facts
    node: cst.CSTNode
    certain: bool
    """The host would refuse it. Otherwise it is a guess from a name: the file may be a temporary one."""

    def __str__(self) -> str:
        verb = "needs" if self.certain else "probably needs"
        return f'{self.facts.place(self.node)}: {self.what} {verb} "{self.permission}" in `permissions`.'


def first_text(facts: Facts, call: cst.Call, index: int = 0) -> str | None:
    """A call's argument, if it is literal text."""
    value = facts.literal(call.args[index].value) if len(call.args) > index else None
    return value if isinstance(value, str) else None


def needs_of(facts: Facts, ctx_name: str, live: Live) -> Iterator[Need]:
    for use in facts.attributes:
        match use.name.split("."):
            case [owner, service, method] if owner == ctx_name:
                exposure = exposure_of(exposed_methods(live.services.get(service)).get(method))
                if exposure and exposure.permission:
                    yield Need(exposure.permission, use.name, facts, use.node, True)
    for written, call in facts.calls:
        name = written if written.startswith(f"{ctx_name}.") else facts.qualified(written)
        if name == f"{ctx_name}.on" and (event := live.events.get(first_text(facts, call) or "")):
            yield Need(event.permission, f"listening to {event.name}", facts, call, True)
        elif name.startswith(f"{ctx_name}.http."):
            yield from _host_needed(facts, name, call)
        elif name == f"{ctx_name}.tools.call":
            yield from _tool_needs(facts, call, live)
        elif name in ("os.getenv", "os.environ.get") and (variable := first_text(facts, call)):
            if variable not in ("PATH", "HOME", "TMPDIR", "PWD"):
                yield Need(f"env:{variable}", name, facts, call, False)
        elif permission := _guess(facts, name, call):
            yield Need(permission, name.replace("?.", ""), facts, call, False)


def _host_needed(facts: Facts, name: str, call: cst.Call) -> Iterator[Need]:
    code = facts.module.code_for_node(call)
    if found := re.search(r"""["']https?://([a-z0-9.-]+)[:/"'?]""", code[:300]):
        yield Need(f"net:{found[1]}", name, facts, call, False)


def _tool_needs(facts: Facts, call: cst.Call, live: Live) -> Iterator[Need]:
    tools, name = live.services.get("tools"), first_text(facts, call)
    if name and isinstance(tools, Tools) and (entry := tools.registered.find(name, None)):
        for permission in sorted(entry.value.needs):
            yield Need(permission, f"calling {name}", facts, call, False)


def _guess(facts: Facts, name: str, call: cst.Call) -> str | None:
    if RUNS.fullmatch(name):
        return "exec"
    if WRITES.fullmatch(name) or (name == "open" and set(first_text(facts, call, 1) or "") & set("wax+")):
        return "workspace:write"
    return "workspace:read" if READS.fullmatch(name) else None


def covers(permissions: frozenset[str], need: Need) -> bool:
    wanted = need.permission
    return "host" in permissions or any(
        held == wanted or held.startswith(f"{wanted}:") for held in permissions
    )
