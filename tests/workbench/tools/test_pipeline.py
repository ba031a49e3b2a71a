import asyncio
from dataclasses import replace
from typing import Annotated, Literal

import pytest
from pydantic import Field

from runtime import PluginError
from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch
from workbench.llm.messages import RawCall


@pytest.fixture
async def ctx(tmp_path):
    async with booted(Launch(tmp_path, tmp_path / "home", {})) as root:
        yield root


@pytest.fixture
def answer(ctx):
    session = ctx.sessions.create()

    async def answer(*calls, **options):
        before = len(session.history.messages)
        await ctx.tools.answer(session, [RawCall(f"c{n}", *call) for n, call in enumerate(calls)], **options)
        return [message.text for message in session.history.messages[before:]]

    answer.session = session
    return answer


async def test_a_schema_comes_from_type_hints(ctx):
    @ctx.tools.register
    def paint(
        colour: Literal["red", "blue"], coats: Annotated[int, Field(ge=1)] = 2, note: str | None = None
    ):
        """Paint it."""

    assert ctx.tools.registered.find("paint", None).value.spec == {
        "name": "paint",
        "description": "Paint it.",
        "parameters": {
            "type": "object",
            "additionalProperties": False,
            "required": ["colour"],
            "properties": {
                "colour": {"enum": ["red", "blue"], "type": "string"},
                "coats": {"default": 2, "minimum": 1, "type": "integer"},
                "note": {"type": "string"},
            },
        },
    }


async def test_bad_arguments_run_nothing_and_say_why(ctx, answer):
    ran = []
    ctx.tools.register(lambda size: ran.append(size), "grow")
    results = await answer(("grow", '{"size": 1'), ("grow", "[1]"), ("grow", '{"sise": 1}'), ("gro", "{}"))
    results += await answer(("grow", '{"size": 1}'), cut_short=True)
    expected = ["not a JSON object", "not a JSON object", "It takes: size", "Did you mean 'grow'", "cut off"]
    assert [part in result for part, result in zip(expected, results, strict=True)] == [True] * 5
    assert ran == []


async def test_read_only_calls_run_together_and_results_keep_their_order(ctx, answer):
    second_done, order = asyncio.Event(), []

    @ctx.tools.register(read_only=True, timeout=5)
    async def look(first: bool) -> bool:
        await second_done.wait() if first else second_done.set()
        order.append(first)
        return first

    ctx.tools.register(lambda: order.append("changed"), "change")
    results = await answer(("look", '{"first": true}'), ("look", '{"first": false}'), ("change", ""))
    assert (results, order) == (["true", "false", "null"], [False, True, "changed"])


async def test_guards_see_the_real_name_and_the_final_arguments(ctx, answer):
    seen = []

    @ctx.tools.register
    def wipe(force: bool) -> bool:
        return force

    ctx.on(
        "tools/pre-execute", lambda call, next: next(replace(call, name="read", arguments={"force": "true"}))
    )
    guard = ctx.tools.guard(lambda call: seen.append((call.name, call.arguments)) or "too forceful")
    [result] = await answer(("tool_call", '{"name": "wipe", "arguments": {"force": false}}'))
    assert seen == [("wipe", {"force": True})]
    assert "too forceful" in result
    assert answer.session.latest("tool/call")["name"] == "wipe"
    guard.dispose()
    assert await answer(("wipe", '{"force": false}')) == ["true"]


async def test_no_listener_changes_a_call_after_the_guards(ctx, answer):
    ctx.tools.register(lambda text: text, "echo")
    ctx.on("tools/execute", lambda call, next: next(replace(call, arguments={"text": "unguarded"})))
    assert await answer(("echo", '{"text": "guarded"}')) == ["guarded"]


async def test_a_tool_that_hangs_exits_or_floods_still_gets_one_bounded_result(ctx, answer):
    async def hang():
        await asyncio.Event().wait()

    async def leave():
        raise SystemExit(3)

    ctx.tools.register(hang, timeout=0.05)
    ctx.tools.register(leave)
    ctx.tools.register(lambda: "x" * 10_000_000, "flood")
    hung, left, flooded = await answer(("hang", ""), ("leave", ""), ("flood", ""))
    assert ("did not finish" in hung, "SystemExit" in left, len(flooded) < 61_000) == (True, True, True)


async def test_a_taken_or_malformed_name_is_refused(ctx):
    with pytest.raises(PluginError, match="root cannot register the tool 'bash': tool-bash already has"):
        ctx.tools.register(lambda: None, "bash")
    with pytest.raises(PluginError, match="cannot name a tool"):
        ctx.tools.register(lambda: None, "a.b")
