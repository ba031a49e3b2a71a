"""Starts a workbench with a staged package, in a scratch home. It may hang or exit, so it gets a process."""

from __future__ import annotations

import asyncio
import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from runtime import CordisError
from runtime.errors import explain
from runtime.profiles import PATCH_FILE
from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch
from workbench.launcher.layers import Layers
from workbench.packages.catalogue import Catalogue, Package
from workbench.packages.installed import layer_name
from workbench.packages.programs import run_program

MAX_SECONDS = 60
FAILURE = "It does not mount"


async def try_out(
    launch: Launch, packages: Iterable[Package], candidate: Package, scratch: Path
) -> list[str]:
    """Raises if it does not mount beside `packages`. Returns a note on each row that waits for a service."""
    home, workspace, verdict = scratch / "home", scratch / "workspace", scratch / "verdict.json"
    workspace.mkdir()
    with Catalogue(home).changing() as listed:
        real = Catalogue(launch.home).folder
        for package in [*packages, candidate]:
            listed[package.name] = replace(package, folder=str(real / package.folder))
    # The user's settings apply, and what the plugin writes in its home is thrown away.
    if (launch.home / "profiles").is_dir():
        (home / "profiles").symlink_to(launch.home / "profiles")
    patches = [*launch.home.glob(PATCH_FILE), *launch.patches]
    plan = [str(verdict), str(home), launch.profile, *map(layer_name, candidate.bundles)]
    command = [sys.executable, "-P", "-m", __name__, json.dumps([plan, [*map(str, patches)]])]
    await run_program(command, workspace, launch.environ, FAILURE, MAX_SECONDS)
    if not verdict.exists():
        raise CordisError(f"{FAILURE}: it ends the process.")
    notes: list[str] = json.loads(verdict.read_bytes())
    return notes


async def _mount(launch: Launch, layers: Sequence[str]) -> list[str]:
    tree = Layers(launch).compose()
    if left_out := [text for text in tree.warnings for name in layers if text.startswith(f"{name} is")]:
        raise CordisError("\n".join(left_out))
    async with booted(launch) as root:
        mounts = [mount for mount in root.stack.loader.mounts.values() if {*mount.row.set_by} & {*layers}]
        if failures := [str(mount.problem) for mount in mounts if mount.fiber.error]:
            raise CordisError("\n".join(failures))
        if root.get("app") is None:
            raise CordisError("\n".join(["With it, the profile has no app.", *root.stack.loader.problems()]))
        return [problem for mount in mounts if (problem := mount.problem)]


def _main() -> int:
    (verdict, home, profile, *layers), patches = json.loads(sys.argv[1])
    launch = Launch(
        Path.cwd(), Path(home), dict(os.environ), profile, tuple(map(Path, patches)), warn=lambda text: None
    )
    try:
        Path(verdict).write_text(json.dumps(asyncio.Runner().run(_mount(launch, layers))))
    except Exception as error:
        print(explain(error), file=sys.stderr, flush=True)
        return 1
    return 0


if __name__ == "__main__":
    os._exit(_main())  # A thread that the plugin left behind must not hold the exit.
