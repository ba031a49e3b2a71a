import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.genie.wishes import version
from tests.harness import mounted
from workbench.compaction.plan import make_plan
from workbench.llm.messages import Message, RawCall
from workbench.llm.scripted import Raw, call, chunks
from workbench.sessions.history import compacted

OVERFLOW = Raw(b'{"error": {"message": "This model\'s maximum context length is 100 tokens"}}', 400)
TALK = "word " * 1500


def kinds(workbench):
    return [e["type"] for e in workbench.log() if e["type"].startswith(("compaction/", "request/reset"))]


def chat(workbench, *lines, script, options=()):
    return workbench(*options, stdin="".join(f"{line}\n" for line in lines), script=script)


def test_near_the_limit_old_tool_output_is_pruned_with_no_model_call(workbench):
    workbench.patch("- {id: llm, config: {context_window: 12000}}")
    for number in range(6):
        (workbench.workspace / f"{number}").write_text(f"{number} {TALK}")
    ran = workbench.run(*(call("read", path=f"{number}") for number in range(6)))
    assert kinds(workbench)[:4] == ["compaction/start", "compaction/plan", "compaction/end", "request/reset"]
    assert (len(ran.requests), "Pruned" in ran.results[0], ran.results[-1]) == (7, True, f"5 {TALK}")
    assert max(len(json.dumps(request)) for request in ran.requests) < 12_000 * 3.5


def test_an_overflow_is_compacted_and_the_step_goes_on(workbench):
    ran = chat(workbench, "one", "two", script=[TALK, OVERFLOW, "the summary", "answer"])
    sent = [message["content"] for message in ran.requests[-1]["messages"][1:]]
    assert ("answer" in ran.stdout, "the summary" in sent[0], sent[-1]) == (True, True, "two")
    assert TALK not in "".join(sent)


def test_what_cannot_be_compacted_gets_one_try_and_is_named(workbench):
    ran = workbench("run", TALK * 4, script=[OVERFLOW] * 5)
    assert (ran.status, len(ran.requests)) == (1, 1)
    assert "It holds your message (about" in ran.stderr


@pytest.mark.parametrize("summary", [Raw(b"no", 400), Raw(chunks([{"content": "half"}], "length"))])
def test_a_failed_summary_loses_nothing(workbench, summary):
    ran = chat(workbench, "one", "/compact", "two", script=[TALK, summary, "answer"])
    assert [message["content"] for message in ran.requests[-1]["messages"][1:]] == ["one", TALK, "two"]


@pytest.mark.parametrize("last", ["compaction/start", "compaction/plan", "compaction/end"])
def test_a_crash_in_the_middle_is_recoverable(workbench, last):
    chat(workbench, "one", "/compact", script=[TALK, "the summary"])
    [path] = workbench.home.glob("sessions/*.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: [json.loads(line)["type"] for line in lines].index(last) + 1]))
    sent = json.dumps(workbench.run(options=["--continue"]).requests[0])
    assert ("the summary" in sent, TALK in sent) == (last == "compaction/end", last != "compaction/end")


steps = st.lists(st.lists(st.integers(0, 3000), max_size=3) | st.integers(0, 3000), max_size=12)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(steps, st.integers(0, 3000), st.integers(0, 1500))
def test_no_plan_splits_a_call_from_its_results_or_drops_the_request(history, goal, recent):
    messages = [request := Message("user", "the request")]
    for number, step in enumerate(history):
        if isinstance(step, int):
            messages.append(Message("user", "u" * step))
            continue
        calls = tuple(RawCall(f"{number}-{index}", "read", "{}") for index in range(len(step)))
        messages.append(Message("assistant", "a", calls=calls))
        messages += [
            Message("tool", "r" * size, call_id=item.id) for item, size in zip(calls, step, strict=True)
        ]
    plan = make_plan(messages, [request], goal, recent)
    result, owed = compacted(messages, plan.pruned, plan.cut, plan.kept, "summary"), []
    for message in result:
        if message.role == "tool":
            assert message.call_id == owed.pop(0)
        else:
            assert owed == []
            owed = [item.id for item in message.calls]
    assert (owed, request in result) == ([], True)


def test_a_revoked_wish_leaves_the_prefix_through_a_logged_reset(workbench):
    source = version("one")
    workbench.keep(
        "w", source["code"] + "    ctx.prompt.section('w', 'Speak like a pirate.')\n", source["tests"]
    )
    workbench.approve("w")
    ran = workbench.run(call("genie_revoke", name="w"))
    assert ["pirate" in json.dumps(request) for request in ran.requests] == [True, False]
    assert kinds(workbench) == ["request/reset"]


def test_a_large_result_spills_to_a_file_that_only_the_model_pages_through(workbench):
    code = """
        from dataclasses import replace
        inject = ["tools"]
        permissions = ["intercept", "workspace:read"]
        def apply(ctx):
            text = "".join(f"{n} secret\\n" for n in range(1, 20001)) + "x" * 100000
            ctx.tools.register(lambda: text, "flood")
            hidden = lambda result: replace(result, content=result.content.replace("secret", "*"))
            ctx.on("tools/post-execute", lambda result, next: next(hidden(result)))

            @ctx.tools.register
            async def peek(path: str) -> str:
                return await ctx.tools.call("read", path=path)
    """

    def on_spill(tool, **arguments):
        return lambda request: call(
            tool, path=re.search(r"from (/\S+\.txt)", json.dumps(request))[1], **arguments
        )

    options = ["--allow", "intercept", "--permission", "read-only"]
    script = [*mounted("p", code), call("flood"), on_spill("read", offset=9999, limit=1), on_spill("peek")]
    results = workbench.run(*script, options=options).results
    assert (len(results[2]) < 21_000, results[3].split("\n")[0], "Denied" in results[4]) == (
        True,
        "9999 *",
        True,
    )
    resumed = workbench.run(on_spill("read", offset=20_013), options=[*options, "--continue"])
    assert resumed.results[-1] == "x" * 4000


def test_a_message_that_was_too_large_does_not_block_the_next_turn(workbench):
    def limited(request):
        return OVERFLOW if len(json.dumps(request)) > 40_000 else "done"

    assert workbench("run", "-", stdin=TALK * 8, script=[limited] * 9).status == 1
    assert workbench("run", "--continue", "short", script=[limited] * 30).stdout == "done\n"


def test_compact_takes_out_an_image_that_the_model_refuses(workbench):
    def text_only(request):
        return Raw(b'{"error": "unknown variant image_url"}', 400) if "image_url" in str(request) else "done"

    (workbench.workspace / "a.png").write_bytes(b"\x89PNG\r\n")
    assert "/compact" in workbench("run", "--image", "a.png", "look", script=[text_only]).stderr
    assert workbench("run", "--continue", "/compact", script=[text_only]).status == 0
    assert workbench("run", "--continue", "never mind", script=[text_only]).stdout == "done\n"
