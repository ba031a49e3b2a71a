"""Starting and stopping one tree of plugins."""

from __future__ import annotations

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from runtime import ConfigError, CordisError, Event, Fault
from runtime.errors import explain
from runtime.layers import Tree
from runtime.loader import Loader, Mount
from workbench import Context
from workbench.launcher.launch import Launch
from workbench.launcher.layers import RULES, Layers
from workbench.launcher.stack import Stack


@asynccontextmanager
async def booted(launch: Launch, *, despite_mistakes: bool = False) -> AsyncIterator[Context]:
    """The root context, with every row mounted that can be. Nothing here is global to the process."""
    layers, root = Layers(launch), Context.root()

    @root.on("fiber/fault")
    def warn(fault: Fault) -> None:
        launch.warn(f"{fault.fiber.name}: {explain(fault.error)}")

    stack = Stack(layers, Loader(root, launch.environ))
    root.declare(Event("launch/ready", Launch, "parallel", "Every row has had its chance to start."))
    root.declare(Event("launch/running", Launch, "emit", "The app is about to run."))
    root.provide("launch", launch)
    root.provide("stack", stack)
    try:
        await stack.start()
        # Going on would run with settings other than those that the user wrote.
        mounts = stack.loader.mounts.values()
        mistakes = [str(mount.problem) for mount in mounts if _is_users_mistake(mount, stack.loader.tree)]
        if mistakes and not despite_mistakes:
            raise ConfigError("\n".join(mistakes))
        await root.parallel("launch/ready", launch)
        stack.warn_of_problems()
        yield root
    finally:
        await root.fiber.dispose()


def _is_users_mistake(mount: Mount, tree: Tree) -> bool:
    """A package's own config is not. Nor is a wish's: a new version may no longer fit what the user set."""
    if RULES.may_be_absent(mount.row.id):
        return False
    own = {layer.name for layer in tree.layers if layer.user}
    return isinstance(mount.fiber.error, ConfigError) and not own.isdisjoint(mount.row.set_by)


async def run_app(launch: Launch) -> int:
    async with booted(launch) as root:
        if root.get("app") is None:
            raise CordisError(
                f"The profile {launch.profile} has no running app, so nothing was done. "
                "See the rows named above, or check it with --dump-config."
            )
        # What start-up made lives as long as the process, so no collection need look at it again.
        gc.freeze()
        gc.set_threshold(100_000)
        return await _run_while_mounted(root)


async def _run_while_mounted(root: Context) -> int:
    """An app holds its services. If one has to go, as a revoked wish does, the app must end before it."""
    fiber = root.kernel.services.provisions[root.key("app")].provider
    task = asyncio.current_task()
    assert task is not None and fiber.ctx is not None
    ended, withdrawn = asyncio.Event(), False

    async def end() -> None:
        nonlocal withdrawn
        if not ended.is_set():
            withdrawn = True
            task.cancel()
            await ended.wait()

    fiber.ctx.defer(end, "the running app")
    root.stack.app_row = fiber.labels.get("row")
    root.emit("launch/running", root.launch)
    try:
        return await root.app.run()
    except asyncio.CancelledError:
        if not withdrawn or task.uncancel():
            raise
        raise CordisError("Stopped, because a plugin that the app needs has gone. Start it again.") from None
    finally:
        ended.set()
