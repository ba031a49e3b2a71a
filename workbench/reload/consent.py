"""Which changed files the agent could have written, and how a person is asked about them."""

from __future__ import annotations

import os
from difflib import unified_diff
from pathlib import Path

from runtime import CordisError
from runtime.snapshot import Snapshot
from sandbox.confinement.paths import links_along, within
from workbench import Context
from workbench.policy.approval import Question

Changes = dict[Path, tuple[bytes | None, bytes | None]]

WARNING = "These files run with all of your rights, and the agent may have been able to write them."


def doubtful_changes(ctx: Context, files: Snapshot) -> Changes:
    accepted = ctx.stack.layers.files
    permissions = ctx.get("permissions")
    unconfined = permissions is None or permissions.ever_unconfined
    # A plugin file that was swapped for a link takes its helpers from wherever the link leads.
    redirected = any(_leads_through(path, ctx.launch.workspace) for path in files.redirected_from(accepted))
    return {
        path: versions
        for path, versions in files.changes_from(accepted).items()
        if unconfined or redirected or _leads_through(path, ctx.launch.workspace)
    }


def check_protected(ctx: Context, files: Snapshot) -> None:
    """A running sandbox guards only the files that it started with. The agent could write any other."""
    sandbox = ctx.get("sandbox")
    if sandbox and sandbox.in_use and not sandbox.waived:
        for path in sorted(set(files.paths) - set(sandbox.confinement.policy.watched)):
            if _leads_through(path, ctx.launch.workspace):
                raise CordisError(
                    f"It needs a restart of the workbench, so that the sandbox protects {path}."
                )


def question_about(changes: Changes) -> Question:
    diffs = [
        "\n".join(unified_diff(_lines(before), _lines(after), str(path), str(path), lineterm=""))
        for path, (before, after) in changes.items()
    ]
    return Question(f"Reload {', '.join(path.name for path in changes)}?", "\n".join([*diffs, WARNING]))


def _leads_through(path: Path, workspace: Path) -> bool:
    steps = [os.path.realpath(path), *links_along(str(path))]
    return any(within(step, os.path.realpath(workspace)) for step in steps)


def _lines(data: bytes | None) -> list[str]:
    return [] if data is None else data.decode(errors="backslashreplace").split("\n")
