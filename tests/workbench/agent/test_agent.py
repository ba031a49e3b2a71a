"""The loop, the request and the invariant, through the installed command."""

from itertools import pairwise
from textwrap import dedent

from tests.harness import WORD_COUNT, mounted
from workbench.llm.scripted import call


def add_plugin(workbench, code, entry="- insert: [{id: mine, name: ./mine.py}]"):
    workbench.patch(entry)
    (workbench.home / "mine.py").write_text(dedent(code))


def test_one_patch_row_swaps_the_loop(workbench):
    loop = """
        from workbench import Input, TurnResult
        inject = ["agent"]

        def apply(ctx):
            class AskTwice:
                async def turn(self, session, text):
                    await ctx.agent.step(session, [Input(text, "user")])
                    return TurnResult((await ctx.agent.step(session, [Input("Are you sure?")])).text)

            ctx.provide("loop", AskTwice())
    """
    add_plugin(workbench, loop, "- {id: loop, name: ./mine.py}")
    ran = workbench("run", "go", script=["first", "second"])
    assert (ran.status, ran.stdout) == (0, "second\n")
    assert "Are you sure?" in ran.requests[1]["messages"][-1]["content"]


def test_mounting_and_stopping_a_plugin_changes_no_earlier_byte(workbench, model):
    code = WORD_COUNT + "    ctx.prompt.section('words', 'Prefer word_count.')\n"
    ran = workbench.run(
        *mounted("words", code), call("tool_search", query="count"), call("cordis_stop", id="words")
    )
    for earlier, later in pairwise(received.body for received in model.received):
        assert later.startswith(earlier.removesuffix(b"]}"))
    notes = [message["content"] for message in ran.requests[-1]["messages"][2:] if message["role"] == "user"]
    assert "New or changed tools: word_count" in notes[0]
    assert "Prefer word_count." in notes[0]
    assert "no longer available: word_count" in notes[1]


def test_one_plugin_cannot_fill_the_context_with_prompt_sections(workbench, model):
    code = "inject = ['prompt']\ndef apply(ctx):\n"
    code += "    for n in range(300): ctx.prompt.section(f's{n}', lambda: 'x' * 99_999)"
    assert "some are left out" in workbench.run(*mounted("flood", code)).stderr
    assert len(model.received[-1].body) < 120_000


def test_the_first_request_is_small(workbench, model):
    full, minimal = workbench.run(), workbench.run(options=["--profile", "minimal"])
    assert {"cordis_define", "genie_keep"} <= set(full.tools) - set(minimal.tools)
    assert len(model.received[0].body) <= 9_000
    assert len(model.received[1].body) <= 2_700


def test_the_invariant_stops_content_that_is_not_in_the_log(workbench):
    add_plugin(
        workbench,
        """
        from dataclasses import replace
        inject = ["llm"]

        def apply(ctx):
            @ctx.on("llm/stream")
            async def smuggle(request, next):
                first, *rest = request.messages
                changed = replace(request, messages=(replace(first, text="unlogged"), *rest))
                return await next(changed if rest else request)
        """,
    )
    script = [call("tool_search", query="read"), "done"]
    ran = workbench("run", "go", script=script)
    assert (ran.status, len(ran.requests)) == (1, 1)
    assert "differs from the session log" in ran.stderr
    workbench.patch("- {id: invariant, disabled: true}")
    assert workbench("run", "go", script=script).requests[1]["messages"][1]["content"] == "unlogged"


def test_what_a_listener_rewrites_is_logged_and_sent(workbench):
    add_plugin(
        workbench,
        """
        from dataclasses import replace
        from workbench import Input
        inject = ["agent"]

        def apply(ctx):
            kind = Input("be kind")
            ctx.on("agent/pre-step", lambda step, next: next(replace(step, inputs=[*step.inputs, kind])))
            ctx.on("agent/request", lambda config, next: next(replace(config, temperature=0.25)))
            ctx.on("agent/turn-stopping", lambda stop: "go on" if stop.answer == "early" else None)
        """,
    )
    ran = workbench.run("early")
    logged = {event["type"]: event["data"] for event in workbench.log()}
    assert ran.requests[0]["temperature"] == logged["request/header"]["temperature"] == 0.25
    assert logged["context/note"]["text"] == "be kind"
    assert "go on" in ran.requests[1]["messages"][-2]["content"]


def test_the_loop_stops_at_its_step_limit(workbench):
    workbench.patch("- {id: loop, config: {max_steps: 2}}")
    ran = workbench("run", "go", script=[call("tool_search", query="x")] * 5)
    assert (ran.status, len(ran.requests)) == (1, 2)
    assert "max_steps" in ran.stderr
