import asyncio

import pytest

from runtime import Event, PluginError


async def test_emit_goes_on_past_a_listener_that_raises(root, faults):
    seen = []

    async def later(value):
        seen.append(-value)

    root.declare(Event("tick", int, "emit"))
    root.plugin(lambda ctx: ctx.on("tick", lambda value: 1 / 0), name="broken")
    root.on("tick", later)
    root.on("tick", seen.append)
    root.emit("tick", 1)
    await asyncio.sleep(0)
    assert seen == [1, -1]
    assert [fault.fiber.name for fault in faults] == ["broken"]


async def test_parallel_listeners_run_together(root):
    barrier, passed = asyncio.Barrier(2), []

    async def meet(value):
        await barrier.wait()
        passed.append(value)

    root.declare(Event("go", int, "parallel"))
    root.on("go", meet)
    root.on("go", meet)
    await asyncio.wait_for(root.parallel("go", 1), 5)
    assert passed == [1, 1]


async def test_serial_stops_at_the_first_answer(root):
    root.declare(Event("ask", int, "serial"))
    root.on("ask", lambda value: None)
    root.on("ask", lambda value: value + 1)
    root.on("ask", lambda value: 1 / 0)
    assert await root.serial("ask", 1) == 2


async def test_a_waterfall_listener_delegates_rewrites_or_owns_the_result(root):
    async def last(value):
        return [value]

    root.declare(Event("wrap", int, "waterfall"))

    @root.on("wrap")
    async def outer(value, next):
        return ["outer", *await next()]

    root.on("wrap", lambda value, next: next(value * 2))
    assert await root.waterfall("wrap", 2, last) == ["outer", 4]
    owner = root.on("wrap", lambda value, next: ["owned"])
    assert await root.waterfall("wrap", 2, last) == ["outer", "owned"]
    owner.dispose()
    assert await root.waterfall("wrap", 2, last) == ["outer", 4]


async def test_mistakes_are_refused_where_they_are_made(root):
    root.declare(Event("tools/execute", int, "waterfall"))
    with pytest.raises(PluginError, match="Did you mean 'tools/execute'"):
        root.on("tool/execute", lambda value, next: None)
    with pytest.raises(PluginError, match=r"takes \(payload, next\)"):
        root.on("tools/execute", lambda value: None)
    with pytest.raises(PluginError, match="dispatched by waterfall"):
        root.emit("tools/execute", 1)
    with pytest.raises(PluginError, match="with a str"):
        root.waterfall("tools/execute", "one", None)
