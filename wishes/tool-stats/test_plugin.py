from workbench import Bench


async def test_counts_add_up_across_restarts(bench: Bench) -> None:
    bench.tool("read", "text")
    assert await bench.command("/tool-stats") == "No tool has been called yet."
    await bench.call("read", path="a")
    await bench.turn("Thank you.")
    await bench.restart()
    await bench.call("read", path="b")
    assert await bench.command("/tool-stats") == "read: 2 called, 0 failed"


async def test_saves_every_minute_during_a_long_turn(bench: Bench) -> None:
    bench.tool("read", "text")
    await bench.call("read", path="a")
    assert await bench.service("tool_stats", "totals") == {}
    await bench.advance(60)
    assert await bench.service("tool_stats", "totals") == {"read": {"calls": 1, "failures": 0}}
