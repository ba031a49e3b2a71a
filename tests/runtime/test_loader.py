import pytest

from runtime import CordisError, State
from runtime.layers import Layer, compose
from runtime.loader import Loader

RECORDER = """
inject = ["log"]
def apply(ctx, config):
    if config and config.get("fails"):
        raise ValueError("told to fail")
    ctx.log.append(f"+{ctx.fiber.name}")
    ctx.defer(lambda: ctx.log.append(f"-{ctx.fiber.name}"))
"""


@pytest.fixture
def log(root):
    root.provide("log", entries := [])
    return entries


@pytest.fixture
def loader(root):
    return Loader(root, {"COLOUR": "red"})


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "rec.py").write_text(RECORDER)

    def build(*rows):
        path = tmp_path / "patch.yml"
        path.write_text(f"- insert: [{', '.join(rows)}]")
        return compose([Layer.from_file("test", path)])

    return build


def row(name, rest=""):
    return f"{{id: {name}, name: ./rec.py, {rest}}}"


async def test_only_the_rows_that_differ_change(loader, tree, log):
    await loader.apply(tree(row("a"), row("b"), row("c")))
    log.clear()
    await loader.apply(tree(row("a"), row("b", "config: {x: 1}"), row("d")))
    assert log == ["-c", "-b", "+b", "+d"]


async def test_a_failed_change_rolls_back(loader, tree, log):
    await loader.apply(good := tree(row("a"), row("b")))
    with pytest.raises(CordisError, match=r"c failed: ValueError: told to fail \(.*rec.py, line 5\)"):
        await loader.apply(tree(row("a"), row("c", "config: {fails: true}")))
    assert loader.tree is good
    assert log == ["+a", "+b", "-b", "+b"]


async def test_a_same_length_edit_runs_and_a_broken_one_leaves_the_old_code(loader, tree, log, tmp_path):
    await loader.apply(tree(row("a")))
    (tmp_path / "rec.py").write_text(RECORDER.replace("+", "*"))
    await loader.apply(tree(row("a")))
    (tmp_path / "rec.py").write_text("def apply(")
    with pytest.raises(CordisError, match="SyntaxError"):
        await loader.apply(tree(row("a")))
    assert log == ["+a", "-a", "*a", "-a", "*a"]


async def test_at_start_broken_and_waiting_rows_are_shown_and_the_rest_run(loader, tree, root):
    await loader.apply(tree("{id: gone, name: no.such.module}", row("a")), keep_failures=True)
    assert "there is no module 'no.such.module'" in loader.problems()[0]
    assert loader.problems()[1] == "a is waiting for: log"
    root.provide("log", [])
    assert loader.mounts["a"].fiber.state is State.ACTIVE


async def test_a_group_is_disabled_and_isolated_as_one(loader, tree, log):
    await loader.apply(tree(f"{{id: g, group: [{row('a')}, {row('b')}]}}"))
    await loader.apply(tree(f"{{id: g, disabled: true, group: [{row('a')}, {row('b')}]}}"))
    assert log == ["+a", "+b", "-b", "-a"]
    await loader.apply(tree(f"{{id: g, isolate: [log], group: [{row('a')}]}}"))
    assert loader.problems() == ["a is waiting for: log"]


async def test_env_is_read_at_mount_and_a_missing_variable_is_named(loader, tree, log):
    await loader.apply(tree(row("a", "config: {colour: !env COLOUR }")))
    assert loader.mounts["a"].fiber.config == {"colour": "red"}
    with pytest.raises(CordisError, match="the variable SHAPE is not set"):
        await loader.apply(tree(row("a", "config: {colour: !env SHAPE }")))
