"""Measures `runtime`, in a process of its own. Each case checks its work and gives the best of its tries.

It prints a line for each case: the name, then `key=value` figures. The Cordis script prints the same.
"""

import asyncio
import sys
import time
from types import SimpleNamespace

from runtime import Context, Event

TRIES = 5
PLUGINS = 10_000
DEPENDENTS = 1_000
LISTENERS = 10
CALLS = 100_000


class Stopwatch:
    def __enter__(self):
        self._start = time.perf_counter()
        return self

    def __exit__(self, *_):
        self.ms = 1000 * (time.perf_counter() - self._start)


def listening(event, listener):
    def apply(ctx):
        ctx.on(event, listener)

    return apply


async def mount_and_dispose(root, events):
    hits = []
    names = set(events)
    plugins = [listening(event, lambda payload: hits.append(payload)) for event in events]
    for name in names:  # Declaring belongs to the provider of an event, and Cordis has no such step.
        root.declare(Event(name, int, "emit"))

    def ping():
        for name in names:
            root.emit(name, 1)
        assert len(hits) == len(plugins)

    with Stopwatch() as mount:
        fibers = [await root.plugin(plugin) for plugin in plugins]
    ping()
    with Stopwatch() as dispose:
        for fiber in fibers:
            await fiber.dispose()
    ping()
    return {"mount_ms": mount.ms, "dispose_ms": dispose.ms}


async def emit(root, calls):
    hits = 0

    def count(number):
        nonlocal hits
        hits += number

    root.declare(Event("tick", int, "emit"))
    for _ in range(LISTENERS):
        await root.plugin(listening("tick", count))
    with Stopwatch() as watch:
        for _ in range(calls):
            root.emit("tick", 1)
    assert hits == calls * LISTENERS
    return {"us": 1000 * watch.ms / calls}


async def waterfall(root, calls):
    async def add_one(_, next):
        return await next() + 1

    async def zero(_):
        return 0

    root.declare(Event("wrap", int, "waterfall"))
    for _ in range(LISTENERS):
        await root.plugin(listening("wrap", add_one))
    with Stopwatch() as watch:
        for _ in range(calls):
            result = await root.waterfall("wrap", 1, zero)
    assert result == LISTENERS
    return {"us": 1000 * watch.ms / calls}


class Store:
    @staticmethod
    def apply(ctx):
        ctx.provide("store", SimpleNamespace(ready=True))


async def service_access(root, calls):
    await root.plugin(Store)
    consumer = (await root.plugin(SimpleNamespace(inject=["store"], apply=lambda ctx: None))).ctx
    with Stopwatch() as watch:
        for _ in range(calls):
            store = consumer.store
    assert store.ready
    return {"us": 1000 * watch.ms / calls}


async def cascade(root, count):
    starts = []

    def apply(ctx):
        starts.append(None)
        ctx.on("tick", lambda _: None)

    root.declare(Event("tick", int, "emit"))
    provider = await root.plugin(Store)
    fibers = [await root.plugin(SimpleNamespace(inject=["store"], apply=apply)) for _ in range(count)]
    with Stopwatch() as watch:
        await provider.restart()
        for fiber in fibers:
            await fiber
    assert len(starts) == 2 * count
    return {"ms": watch.ms}


async def main(divisor):
    plugins, calls = PLUGINS // divisor, CALLS // divisor
    cases = {
        "mount+dispose, one shared event": (mount_and_dispose, ["tick"] * plugins),
        "mount+dispose, an event each": (mount_and_dispose, [f"tick/{number}" for number in range(plugins)]),
        "emit": (emit, calls),
        "waterfall": (waterfall, calls),
        "service access": (service_access, calls),
        "restart cascade": (cascade, DEPENDENTS // divisor),
    }
    for name, (case, work) in cases.items():
        tries = []
        for _ in range(TRIES):
            root = Context.root()
            tries.append(await case(root, work))
            await root.fiber.dispose()
        print(name, *(f"{key}={min(figures[key] for figures in tries):.6f}" for key in tries[0]))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1])))
