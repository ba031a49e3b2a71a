import json
import os
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.errors import ModelError
from workbench.llm.chat_stream import ChatStream
from workbench.llm.scripted import chunks

RECORDINGS = sorted(Path(os.environ.get("WORKBENCH_TEST_STREAMS", "/nonexistent")).glob("openai-chat/*.sse"))


def assemble(body, seed=0):
    """Feeds the body cut at random bytes."""
    stream, generator, streamed = ChatStream(), random.Random(seed), ""
    while body:
        size = generator.choice([1, 7, 100, 5000])
        streamed += stream.feed(body[:size])[0]
        body = body[size:]
    return stream.reply("test"), streamed


def fragment(arguments, name=None, **fields):
    return {"tool_calls": [{**fields, "function": {"name": name, "arguments": arguments}}]}


@pytest.mark.parametrize(
    "deltas",
    [
        [fragment("{", "a", index=0, id="1"), fragment("{}", "b", index=1, id="2"), fragment("}", index=0)],
        [
            fragment("{", "a", index=3, id="1"),
            fragment("}", "", index=3, id=""),
            fragment("{}", "b", index=4, id="2"),
        ],
        [fragment("{", "a", id="1"), fragment("}"), fragment("{}", "b", id="2")],
        [fragment("{}", "a", index=0, id="1"), fragment("{}", "b", index=0, id="2")],
        [fragment("{}", "a", index=0), fragment("{}", "b", index=1)],
    ],
    ids=["interleaved", "empty repeats", "no index", "one index for all", "no ids"],
)
def test_calls_are_joined_however_a_server_splits_them(deltas):
    reply, _ = assemble(chunks(deltas, "stop"))
    assert [(call.name, call.arguments) for call in reply.calls] == [("a", "{}"), ("b", "{}")]
    assert len({call.id for call in reply.calls if call.id}) == 2


@pytest.mark.parametrize(
    "thinking",
    [
        {"reasoning_content": "hm"},
        {"reasoning": "hm"},
        {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "hm"}]}]},
    ],
)
def test_reasoning_is_kept_apart_from_the_text(thinking):
    reply, _ = assemble(chunks([thinking, {"content": "hi"}], "stop"))
    assert (reply.reasoning, reply.text) == ("hm", "hi")


def test_an_emoji_split_between_two_events_is_mended():
    assert assemble(chunks([{"content": "\ud83d"}, {"content": "\ude00"}], "stop"))[0].text == "😀"


def test_an_error_inside_a_200_is_a_failure():
    with pytest.raises(ModelError, match="overloaded") as caught:
        assemble(b'data: {"error": {"code": 503, "message": "overloaded"}}\n\ndata: [DONE]\n\n')
    assert caught.value.retryable


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text(), max_size=6), st.sampled_from([b"\n", b"\r\n", b"\r"]), st.integers())
def test_text_survives_any_cut_and_any_line_end(pieces, line_end, seed):
    events = [{"choices": [{"delta": {"content": piece}}]} for piece in ["x", *pieces]]
    lines = [
        b": ping",
        *(b"data:" + json.dumps(event, ensure_ascii=False).encode() for event in events),
        b"data: [DONE]",
    ]
    reply, streamed = assemble((line_end * 2).join(lines), seed)
    assert reply.text == streamed == "".join(["x", *pieces])


KEYS = st.sampled_from(
    ["choices", "delta", "content", "tool_calls", "function", "index", "id", "usage", "error"]
)
values = st.recursive(
    st.none() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(values)
def test_any_event_gives_a_reply_or_a_model_error(value):
    for event in (value, {"choices": [{"delta": value}]}, {"choices": [{"delta": {"tool_calls": [value]}}]}):
        try:
            reply, _ = assemble(
                f"data: {json.dumps(event)}\n\n".encode() + chunks([{"content": "end"}], "stop")
            )
        except ModelError:
            continue
        assert reply.text.endswith("end")


@pytest.mark.skipif(not RECORDINGS, reason="WORKBENCH_TEST_STREAMS does not name a folder of recordings")
@pytest.mark.parametrize("path", RECORDINGS, ids=lambda path: path.stem)
def test_a_recording_gives_its_expected_values(path):
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    if expected.get("error"):
        with pytest.raises(ModelError, match="failed in mid-reply"):
            assemble(path.read_bytes())
        return
    reply, _ = assemble(path.read_bytes())
    assert (reply.text, reply.reasoning) == (expected["text"], expected["reasoning"])
    calls = [(call.name, json.loads(call.arguments or "{}")) for call in reply.calls]
    assert calls == [(call["name"], call["arguments"]) for call in expected["tool_calls"]]
    assert all(reply.usage[key] == expected[key] for key in ("input_tokens", "output_tokens"))
