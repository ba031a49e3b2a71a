"""Starting and stopping one tree of plugins."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from runtime import ConfigError, CordisError, Event, Fault
from runtime.errors import explain
from runtime.loader import Loader
from workbench import Context
from workbench.launcher.launch import Launch
from workbench.launcher.stack import Layers, Stack


@asynccontextmanager
async def booted(launch: Launch) -> AsyncIterator[Context]:
    """The root context, with every row mounted that can be. Nothing here is global to the process."""
    layers, root = Layers(launch), Context.root()

    @root.on("fiber/fault")
    def warn(fault: Fault) -> None:
        launch.warn(f"{fault.fiber.name}: {explain(fault.error)}")

    stack = Stack(launch, layers, Loader(root, launch.environ))
    root.declare(Event("launch/ready", Launch, "parallel", "Every row has had its chance to start."))
    root.provide("launch", launch)
    root.provide("stack", stack)
    try:
        await stack.refresh()
        # Going on would run with settings other than those that the user wrote.
        mounts = stack.loader.mounts.values()
        if mistakes := [str(mount.problem) for mount in mounts if isinstance(mount.fiber.error, ConfigError)]:
            raise ConfigError("\n".join(mistakes))
        await root.parallel("launch/ready", launch)
        stack.warn_of_problems()
        yield root
    finally:
        await root.fiber.dispose()


async def run_app(launch: Launch) -> int:
    async with booted(launch) as root:
        if root.get("app") is None:
            raise CordisError(
                f"The profile {launch.profile} has no running app, so nothing was done. "
                "See the rows named above, or check it with --dump-config."
            )
        return await root.app.run()
