import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workbench.llm.dialects import DIALECTS, GO, STRICT, assemble, encoded, exchange, request
from tests.workbench.llm.strict.anthropic import block_events, message_stream
from tests.workbench.llm.strict.rules import sse
from workbench.errors import ModelError
from workbench.llm.scripted import call, chunks

RECORDINGS = sorted(Path(os.environ.get("WORKBENCH_TEST_STREAMS", "/nonexistent")).glob("*/*.sse"))
CALLS = [call("a", path="é"), call("b")]


def scripted(dialect, turn):
    return STRICT[dialect].stream(turn, 1, encoded(dialect, request(GO)))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_text_reasoning_calls_and_usage_come_through_byte_by_byte(dialect):
    reply, shown = assemble(dialect, scripted(dialect, "hé\u2028😀"), None)
    assert (reply.text, shown, reply.reasoning[:7], reply.finish) == (
        "hé\u2028😀",
        "hé\u2028😀",
        "thought",
        "stop",
    )
    written = 10 if dialect == "anthropic" else None
    assert reply.usage == {
        "input_tokens": 100,
        "cached_tokens": 60,
        "cache_write_tokens": written,
        "output_tokens": 7,
    }
    reply, _ = assemble(dialect, scripted(dialect, CALLS), None)
    assert [(call.name, json.loads(call.arguments)) for call in reply.calls] == [
        ("a", {"path": "é"}),
        ("b", {}),
    ]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_stream_cut_anywhere_is_a_failure_to_retry(dialect):
    body = scripted(dialect, CALLS).rstrip()
    for end in range(0, len(body), 3):
        with pytest.raises(ModelError) as caught:
            assemble(dialect, body[:end])
        assert caught.value.retryable


@pytest.mark.parametrize("dialect", DIALECTS)
def test_an_empty_reply_is_tried_again(dialect):
    with pytest.raises(ModelError, match="was empty") as caught:
        assemble(dialect, scripted(dialect, " "))
    assert caught.value.retryable


def done(item, **fields):
    return {"type": "response.output_item.done", "item": item, **fields}


def said(text, **fields):
    return {"type": "message", "content": [{"type": "output_text", "text": text}], **fields}


COMPLETED = {"type": "response.completed", "response": {}}
INCOMPLETE = {
    "type": "response.incomplete",
    "response": {"incomplete_details": {"reason": "max_output_tokens"}},
}
CALL_ITEM = {"type": "function_call", "id": "fc_1", "call_id": "c1", "name": "a", "arguments": "{}"}
SEALED = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}


@pytest.mark.parametrize(
    ("dialect", "body"),
    [
        ("chat", chunks([{"content": "half"}], "length")),
        ("responses", sse({"type": "response.output_text.delta", "delta": "half"}, INCOMPLETE)),
        ("anthropic", message_stream(block_events(0, {"type": "text", "text": "half"}), "max_tokens")),
    ],
    ids=DIALECTS,
)
def test_a_reply_that_reaches_the_cap_says_so(dialect, body):
    reply, _ = assemble(dialect, body)
    assert (reply.text, reply.finish) == ("half", "length")


def returned_items(*events):
    reply, _ = assemble("responses", sse(*events, COMPLETED) + b"data: [DONE]\n\n")
    return encoded("responses", request(GO, *exchange(reply)))["input"][1:]


def test_responses_items_go_back_in_output_order_with_their_phase():
    first, second = said("one", id="m1", phase="commentary"), said("two", id="m2", phase="final_answer")
    order = [(1, first), (0, SEALED), (2, CALL_ITEM), (3, second)]
    items = returned_items(*(done(item, output_index=index) for index, item in order))
    assert (items[0], items[2]) == (SEALED, CALL_ITEM)
    messages = [(item["id"], item["phase"], item["content"][0]["text"]) for item in (items[1], items[3])]
    assert messages == [("m1", "commentary", "one"), ("m2", "final_answer", "two")]


def test_reasoning_that_cannot_go_back_is_left_out():
    unstored = {"type": "reasoning", "id": "rs_1", "summary": []}
    assert [(item["type"], "id" in item) for item in returned_items(done(unstored), done(CALL_ITEM))] == [
        ("function_call", False),
        ("function_call_output", False),
    ]
    assert [item["type"] for item in returned_items(done(said("hi")), done(SEALED))] == ["message"]


def test_plain_reasoning_is_shown_and_goes_back():
    plain = {
        "type": "reasoning",
        "id": "r",
        "summary": [],
        "content": [{"type": "reasoning_text", "text": "hm"}],
    }
    events = [{"type": "response.reasoning_text.delta", "delta": "hm"}, done(plain), done(CALL_ITEM)]
    assert assemble("responses", sse(*events, COMPLETED))[0].reasoning == "hm"
    assert returned_items(*events)[0] == plain


def test_messages_blocks_may_be_open_at_once_and_go_back_in_order():
    def tool(index, kind, arguments):
        start = {"type": kind, "id": f"t{index}", "name": "a", "input": {}}
        return block_events(index, start, {"type": "input_json_delta", "partial_json": arguments})

    silent = {"type": "thinking", "thinking": "", "signature": ""}
    events = block_events(0, silent, {"type": "signature_delta", "signature": "signed"})
    events += block_events(1, {"type": "text", "text": "look"}) + tool(2, "server_tool_use", '{"q": 1}')
    events += [
        event
        for pair in zip(tool(3, "tool_use", '{"n": 3}'), tool(4, "tool_use", ""), strict=True)
        for event in pair
    ]
    reply, _ = assemble("anthropic", message_stream(events, "tool_use"))
    assert [call.id for call in reply.calls] == ["t3", "t4"]
    assert encoded("anthropic", request(GO, *exchange(reply)))["messages"][1]["content"] == [
        {**silent, "signature": "signed"},
        {"type": "text", "text": "look"},
        {"type": "server_tool_use", "id": "t2", "name": "a", "input": {"q": 1}},
        {"type": "tool_use", "id": "t3", "name": "a", "input": {"n": 3}},
        {"type": "tool_use", "id": "t4", "name": "a", "input": {}},
    ]


def test_thinking_that_the_cap_cut_off_does_not_go_back():
    events = block_events(0, {"type": "text", "text": "so"})
    events += block_events(1, {"type": "thinking", "thinking": "unsigned", "signature": ""})
    reply, _ = assemble("anthropic", message_stream(events, "max_tokens"))
    sent = encoded("anthropic", request(GO, *exchange(reply), GO))["messages"][1]
    assert sent["content"] == [{"type": "text", "text": "so"}]


def places(value):
    """Each (container, key) inside a JSON value."""
    for key in value.keys() if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


junk = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text"]), inner),
    max_leaves=3,
)


@pytest.mark.parametrize("dialect", DIALECTS)
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([CALLS, "hi"]), st.integers(0, 1000), junk)
def test_any_damaged_stream_gives_a_reply_that_can_be_sent_back_or_a_model_error(dialect, turn, place, value):
    events = [json.loads(line[5:]) for line in scripted(dialect, turn).splitlines() if line.endswith(b"}")]
    choices = list(places(events))
    container, key = choices[place % len(choices)]
    container[key] = value
    try:
        reply, _ = assemble(dialect, sse(*events) + b"data: [DONE]\n\n")
    except ModelError:
        return
    assert encoded(dialect, request(GO, *exchange(reply)))["stream"]


@pytest.mark.skipif(not RECORDINGS, reason="WORKBENCH_TEST_STREAMS does not name a folder of recordings")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_recording_gives_its_expected_values_however_it_is_cut(path):
    dialect, body = path.parent.name.removeprefix("openai-"), path.read_bytes()
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    for seed in (None, 1, 2, 3):
        if expected.get("error"):
            with pytest.raises(ModelError, match="failed in mid-reply"):
                assemble(dialect, body, seed)
            continue
        reply, shown = assemble(dialect, body, seed)
        assert (reply.text, shown, reply.reasoning) == (
            expected["text"],
            expected["text"],
            expected["reasoning"],
        )
        calls = [(call.name, json.loads(call.arguments or "{}")) for call in reply.calls]
        assert calls == [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
        assert all(reply.usage[key] == expected[key] for key in ("input_tokens", "output_tokens"))
