import pytest

from workbench import Bench, ToolError


def passed(output: str = "") -> str:
    return f"{output}\n[ship-it: passed]"


async def test_drafts_a_message_from_the_diff_once_the_checks_pass(bench: Bench) -> None:
    (bench.workspace / "Cargo.toml").touch()
    bench.tool("bash", passed(" M a.rs"), passed("ok"), passed("+fn new() {}"))
    bench.llm("Add new")
    assert (await bench.call("ship_it")).endswith("Add new")
    sent = await bench.sent()
    assert "cargo test" in sent["tools"][1]["arguments"]["command"]
    assert sent["llm"] == ["+fn new() {}"]


async def test_a_failing_check_stops_it_before_the_model_is_asked(bench: Bench) -> None:
    bench.configure(checks=["make lint", "make test"])
    bench.tool("bash", passed(" M a.c"), "a.c:1: unused variable\n[exit code 2]")
    with pytest.raises(ToolError, match=r"`make lint` failed.\na.c:1"):
        await bench.call("ship_it")
    assert (await bench.sent())["llm"] == []


async def test_a_clean_tree_has_nothing_to_commit(bench: Bench) -> None:
    bench.configure(checks=["make test"])
    bench.tool("bash", passed())
    assert await bench.call("ship_it") == "There is nothing to commit."


async def test_an_unknown_kind_of_project_needs_its_checks_set(bench: Bench) -> None:
    with pytest.raises(ToolError, match="Set `checks`"):
        await bench.call("ship_it")
