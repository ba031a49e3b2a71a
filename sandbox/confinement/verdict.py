"""What confinement holds on this machine, in sentences for a person."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from sandbox.confinement.abi import UNIX_SOCKET_ABI
from sandbox.confinement.layout import Layout
from sandbox.confinement.paths import within

Level = Literal["full", "partial", "none"]


@dataclass(frozen=True)
class Verdict:
    backend: str
    level: Level
    held: tuple[str, ...]
    gaps: tuple[str, ...]
    blockers: tuple[str, ...]
    """Why nothing should run without a person's consent. Each names a cause and its fix."""


class Findings(NamedTuple):
    backend: str
    escapes: frozenset[str]
    """The probe's attempts that succeeded."""
    abi: int
    seccomp: bool


class Promise(NamedTuple):
    held: str
    broken: str
    essential: bool


PROMISES = {
    "write": Promise(
        "Writes reach only the workspace and a private temporary folder.",
        "Files outside the workspace can be written.",
        True,
    ),
    "truncate": Promise(
        "Files outside the workspace cannot be emptied.", "Files outside the workspace can be emptied.", True
    ),
    "read": Promise(
        "The workbench's home and the credential stores cannot be read.",
        "The workbench's home and the credential stores can be read.",
        True,
    ),
    "environment": Promise(
        "The workbench's environment, with its keys, cannot be read.",
        "The workbench's environment, with its keys, can be read.",
        True,
    ),
    "network": Promise("The network is closed.", "The network is open.", True),
    "unix_socket": Promise("The host's unix sockets are closed.", "The host's unix sockets are open.", True),
    "signal": Promise("Other processes cannot be signalled.", "Other processes can be signalled.", False),
    "metadata": Promise(
        "Modes and times of files outside the workspace cannot be changed.",
        "Modes and times of files outside the workspace can be changed.",
        False,
    ),
}

_USE_BUBBLEWRAP = "install bubblewrap and allow it user namespaces"
_FIXES = {
    "bubblewrap": f"To fix it, {_USE_BUBBLEWRAP}, or choose the Landlock back end.",
    "landlock": f"To fix it, {_USE_BUBBLEWRAP}, or use Linux 6.2 or later with Landlock enabled.",
    "seatbelt": "To fix it, run the workbench on Linux, or on macOS outside any other sandbox.",
}
_GAPS = {
    "landlock": (
        "Git's hooks and config and the workbench's patch files can be written. A change is undone after "
        "the command; one that a background process makes between commands is only reported.",
        "A command's own servers need network approval.",
        "/tmp, /dev/shm and pseudo-terminals are closed, so programs that ignore TMPDIR, and Python's "
        "multiprocessing locks, fail.",
        "Hidden files' sizes and times, and other processes' command lines, can be seen.",
        "Folders above a hidden path cannot be listed.",
    ),
    "seatbelt": (
        "A command's own servers need network approval.",
        "A process that leaves its process group can outlive its command, and the workbench.",
        "A worker's memory, and with `exec` its number of processes, are not limited.",
        "The probe cannot check that the workbench's environment, with its keys, is out of reach.",
    ),
}
_LATE_SOCKETS = "A unix socket that the host opens later, outside /run and the private /tmp, can be reached."

WAIVED = Verdict("none", "none", (), ("Commands and file tools run with all of the user's rights.",), ())


def unavailable(backend: str, cause: str) -> Verdict:
    """No sandbox could be started at all."""
    return Verdict("none", "none", (), (cause,), (f"{cause} {_FIXES.get(backend, '')}".strip(),))


def breaches(findings: Findings) -> list[str]:
    return [
        promise.broken for name, promise in PROMISES.items() if promise.essential and name in findings.escapes
    ]


def judge(findings: Findings, layout: Layout, passed_over: list[str]) -> Verdict:
    """`passed_over` says why better back ends were not used."""
    backend = findings.backend
    promises = _promises_made(backend, layout)
    held = [promise.held for name, promise in promises.items() if name not in findings.escapes]
    if backend != "landlock":
        held.append("Git's hooks and config, the workbench's patch files and its own code are read-only.")
    gaps = [promise.broken for name, promise in promises.items() if name in findings.escapes]
    gaps += _GAPS.get(backend, ())
    blockers = _blockers(findings, layout)
    level: Level = "none" if "write" in findings.escapes else "partial" if gaps or blockers else "full"
    if backend == "bubblewrap" and findings.abi < UNIX_SOCKET_ABI:
        gaps.append(_LATE_SOCKETS)
    return Verdict(backend, level, tuple(held), (*gaps, *passed_over), tuple(blockers))


def _promises_made(backend: str, layout: Layout) -> dict[str, Promise]:
    """Less those for which the probe's result would not be the whole truth."""
    withheld = {
        "network": layout.policy.network,
        "environment": backend == "seatbelt",
        "read": backend == "landlock" and any(path in layout.hidden for path in layout.inside),
    }
    return {name: promise for name, promise in PROMISES.items() if not withheld.get(name)}


def _blockers(findings: Findings, layout: Layout) -> list[str]:
    blockers = [f"{' '.join(broken)} {_FIXES[findings.backend]}"] if (broken := breaches(findings)) else []
    if findings.backend != "seatbelt" and not findings.seccomp:
        blockers.append("System calls cannot be filtered. Use an x86-64 or ARM64 kernel that has seccomp.")
    return blockers + _misplaced(findings.backend, layout)


def _misplaced(backend: str, layout: Layout) -> list[str]:
    """Problems that come from where the workspace is."""
    workspace = layout.workspace.path
    problems = [
        f"The workspace lies in {path}, which must stay hidden. Work in another folder."
        for path in layout.hidden
        if within(workspace, path)
    ]
    if backend == "landlock" and layout.inside:
        others = f" and {len(layout.inside) - 1} more" if len(layout.inside) > 1 else ""
        problems.append(
            f"Landlock cannot protect what lies inside the workspace: {layout.inside[0]}{others}. To fix it, "
            f"{_USE_BUBBLEWRAP}, or keep the workbench's home, its installation and your credentials outside "
            "the workspace."
        )
    return problems
