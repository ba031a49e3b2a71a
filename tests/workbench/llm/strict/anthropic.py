"""The Messages API, where a signature covers the tools, the system prompt and every earlier message."""

import json
import re

from tests.workbench.llm.strict.rules import digest, parts, require, require_name, require_unique, sse

USAGE = {
    "input_tokens": 30,
    "cache_read_input_tokens": 60,
    "cache_creation_input_tokens": 10,
    "output_tokens": 1,
}


def check(body, headers):
    require("anthropic-version" in headers, "anthropic-version: header is required")
    require("max_tokens" in body, "max_tokens: field required")
    require(json.dumps(body).count('"cache_control": {') <= 4, "at most 4 cache markers")
    for tool in body.get("tools", ()):
        require_name(tool["name"])
        require("input_schema" in tool, "input_schema: field required")
    messages, waiting, ids = body["messages"], [], []
    require(messages[0]["role"] == messages[-1]["role"] == "user", "a user message must come first and last")
    for position, message in enumerate(messages):
        blocks = message["content"]
        require(
            blocks and message["role"] in ("user", "assistant"), "a message needs content and a known role"
        )
        results = [block.get("tool_use_id", "") for block in blocks[: len(waiting)]]
        require(
            sorted(results) == sorted(waiting), "tool_use ids without tool_result blocks immediately after"
        )
        for block in blocks[len(waiting) :]:
            _check_block(block)
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        ids += waiting
        _check_thinking(blocks, _signature(body, messages[:position]))
    require_unique(ids)


def _check_block(block):
    require(block["type"] != "tool_result", "unexpected tool_use_id in a tool_result block")
    if block["type"] == "text":
        require(block["text"].strip(), "text blocks must contain non-whitespace text")
    if block["type"] == "tool_use":
        require(re.fullmatch(r"[A-Za-z0-9_-]+", block["id"]), "tool_use.id: invalid characters")
        require(isinstance(block["input"], dict), "tool_use.input: must be an object")
        require_name(block["name"])


def _check_thinking(blocks, signature):
    """Thinking may be removed whole. Otherwise neither it nor anything before it may change."""
    thinking = [block for block in blocks if "thinking" in block["type"]]
    if thinking:
        require(
            thinking[0].get("signature", signature) == signature, "invalid signature: the prefix has changed"
        )
        require(blocks[:2] == thinking == _thinking(signature), "thinking blocks cannot be modified")


def _signature(body, earlier):
    return digest(body["model"], body.get("system"), body.get("tools"), earlier)


def _thinking(signature):
    return [
        {"type": "thinking", "thinking": f"thought {signature[:4]}", "signature": signature},
        {"type": "redacted_thinking", "data": signature[::-1]},
    ]


def block_events(index, start, *deltas):
    return [
        {"type": "content_block_start", "index": index, "content_block": start},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index},
    ]


def message_stream(events, stop_reason):
    end = {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": {"output_tokens": 7}}
    start = {"type": "message_start", "message": {"usage": USAGE}}
    return sse(start, {"type": "ping"}, *events, end, {"type": "message_stop"})


def stream(turn, number, body):
    text, calls = parts(turn)
    signed, redacted = _thinking(_signature(body, body["messages"]))
    events = block_events(
        0,
        {"type": "thinking", "thinking": "", "signature": ""},
        {"type": "thinking_delta", "thinking": signed["thinking"]},
        {"type": "signature_delta", "signature": signed["signature"]},
    )
    events += block_events(1, redacted)
    events += block_events(2, {"type": "text", "text": ""}, {"type": "text_delta", "text": text or "\n"})
    for index, (name, arguments) in enumerate(calls, 3):
        start = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
        events += block_events(index, start, {"type": "input_json_delta", "partial_json": arguments})
    return message_stream(events, "tool_use" if calls else "end_turn")
