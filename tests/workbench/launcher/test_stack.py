"""Layer sources that change under a running app."""

import asyncio

import pytest

from runtime import CordisError
from runtime.layers import Layer
from runtime.patches import parse_patch
from workbench.launcher.boot import run_app
from workbench.launcher.launch import Launch
from workbench.launcher.layers import Layers

APP = """\
import asyncio

inject = ["launch", "loop", "stack"]


def apply(ctx):
    class App:
        async def run(self):
            await ctx.launch.environ["script"](ctx)
            return 0

    ctx.provide("app", App())
"""


def other_loop(ctx):
    ctx.provide("loop", "the other loop")


def source_layer(text):
    return Layer("wish other", parse_patch(text, "wish other"), optional=True, load=lambda _name: other_loop)


@pytest.fixture
def offered(monkeypatch):
    layers = []
    monkeypatch.setattr(Layers, "sourced", lambda _self: list(layers))
    return layers


@pytest.fixture
def run(tmp_path):
    async def run(script, patch=""):
        (tmp_path / "app.py").write_text(APP)
        (tmp_path / "cordis.patch.yml").write_text(f"- {{id: headless, name: ./app.py}}\n{patch}")
        warnings = []
        await run_app(Launch(tmp_path / "work", tmp_path, {"script": script}, warn=warnings.append))
        return "\n".join(warnings)

    return run


async def test_a_new_layer_that_would_restart_the_app_waits_for_the_next_start(run, offered):
    async def script(ctx):
        offered.append(source_layer("- {id: loop, name: other}"))
        await ctx.stack.refresh()
        assert ctx.get("loop") != "the other loop"

    assert "needs a restart" in await run(script)


async def test_the_app_ends_when_a_layer_that_it_holds_is_withdrawn(run, offered):
    async def script(ctx):
        assert ctx.loop == "the other loop"
        offered.clear()
        ctx.fiber.parent.task(ctx.stack.refresh())
        await asyncio.Event().wait()

    offered.append(source_layer("- {id: loop, name: other}"))
    with pytest.raises(CordisError, match="a plugin that the app needs has gone"):
        await run(script)


async def test_a_withdrawn_layer_stops_although_a_patch_still_names_its_row(run, offered):
    async def script(ctx):
        assert "extra" in ctx.stack.loader.mounts
        offered.clear()
        await ctx.stack.refresh()
        assert "extra" not in ctx.stack.loader.mounts

    offered.append(source_layer("- insert: [{id: extra, name: other, isolate: [loop]}]"))
    assert "no row 'extra'" in await run(script, "- {id: extra, disabled: false}")
