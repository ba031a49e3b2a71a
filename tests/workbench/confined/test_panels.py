"""What the `panels` service accepts from a plugin."""

import pytest

from runtime import CordisError
from tests.workbench.confined.world import plugin
from workbench.confined.blocks import MAX_BYTES, checked, pressed


@pytest.mark.parametrize(
    ("drawn", "problem"),
    [
        ("text", "must return a list"),
        ([{"image": "/x"}], "not a panel block"),
        ([[["too deep"]]], "not a panel block"),
        ([{"button": "Go", "onclick": "x"}], "onclick"),
        ([{"heading": "One", "code": "two"}], "code"),
        ([{"progress": 2}], "progress"),
        ([{"table": [[{"a": 1}]]}], "table"),
        (["x" * MAX_BYTES], "at most"),
    ],
)
def test_anything_but_blocks_is_refused_with_the_reason(drawn, problem):
    with pytest.raises(CordisError, match=problem):
        checked(drawn)


def test_numbers_in_a_table_become_text():
    assert checked([{"table": [["n"], (1,)]}]) == [{"table": [["n"], ["1"]]}]


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ("for title in 'abcde': ctx.panels.add(title, lambda: [])", "at most 4 panels"),
        ("ctx.panels.add('a', lambda: [], lambda: None)", "press(action, fields)"),
        ("ctx.panels.add(' ', lambda: [])", "1 to 60 characters"),
    ],
)
async def test_a_bad_panel_fails_the_mount_and_leaves_nothing(world, body, problem):
    async with world.running():
        assert problem in await world.last(*plugin(body, inject=("panels",)))
        assert world.ctx.panels.registered.visible(world.session) == {}


def test_a_test_can_press_and_fill_only_what_is_shown():
    blocks = [{"field": "Name"}, [{"field": "Note"}, {"button": "Add", "action": "add"}]]
    assert pressed(blocks, "Add", {"Note": "x"}) == ("add", {"Name": "", "Note": "x"})
    with pytest.raises(CordisError, match="no button 'Remove'"):
        pressed(blocks, "Remove", {})
    with pytest.raises(CordisError, match="no field 'Age'"):
        pressed(blocks, "Add", {"Age": "1"})
