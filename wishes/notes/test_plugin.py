import pytest

from workbench import Bench, ToolError


async def test_a_note_outlasts_a_restart_and_reaches_the_prompt(bench: Bench) -> None:
    assert await bench.prompt() == ""
    await bench.call("remember", topic="tests", text="Run them\nwith make check.")
    await bench.restart()
    assert (await bench.prompt()).endswith("- tests: Run them with make check.")


async def test_the_user_can_read_and_delete_notes(bench: Bench) -> None:
    await bench.call("remember", topic="port", text="8080")
    assert await bench.command("/notes") == "- port: 8080"
    assert "Use /notes" in await bench.command("/notes delete")
    await bench.command("/notes forget port")
    with pytest.raises(ToolError, match="no note 'port'"):
        await bench.call("forget", topic="port")


async def test_a_full_notebook_takes_changes_but_no_new_topic(bench: Bench) -> None:
    for number in range(40):
        await bench.call("remember", topic=f"t{number}", text="old")
    await bench.call("remember", topic="t0", text="new")
    with pytest.raises(ToolError, match="Forget one first"):
        await bench.call("remember", topic="more", text="new")
