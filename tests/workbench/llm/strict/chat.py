"""chat/completions with DeepSeek's rule on reasoning and OpenAI's on calls."""

from tests.workbench.llm.strict.rules import parts, require, require_name, require_object, require_unique, sse

FIELDS = {"role", "content", "reasoning_content", "tool_calls", "tool_call_id"}
USAGE = {"prompt_tokens": 100, "prompt_cache_hit_tokens": 60, "completion_tokens": 7}


def check(body, headers):
    for tool in body.get("tools", ()):
        require_name(tool["function"]["name"])
    waiting, ids = [], []
    for message in body["messages"]:
        require(message.keys() <= FIELDS, f"unknown fields {message.keys() - FIELDS}")
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a tool message must answer a preceding call")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, "each call must be followed by a tool message")
        require(message["content"] or message.get("tool_calls"), "content or tool_calls must be set")
        if message["role"] == "assistant":
            require("reasoning_content" in message or "tools" not in body, "missing reasoning_content")
            waiting = [_checked_id(call) for call in message.get("tool_calls", ())]
            ids += waiting
    require(not waiting, "each call must be followed by a tool message")
    require_unique(ids)


def _checked_id(call):
    require_name(call["function"]["name"])
    require_object(call["function"]["arguments"])
    require(0 < len(call["id"]) <= 40, "a call id has at most 40 characters")
    return call["id"]


def stream(turn, number, body):
    text, calls = parts(turn)
    deltas = [{"reasoning_content": ""}, {"reasoning_content": f"thought {number}"}, {"content": text}]
    for index, (name, arguments) in enumerate(calls):
        # Kimi's ids: they repeat from one reply to the next, and hold characters that Anthropic refuses.
        start = {"index": index, "id": f"functions.call:{index}", "function": {"name": name}}
        deltas += [
            {"tool_calls": [start]},
            {"tool_calls": [{"index": index, "function": {"arguments": arguments}}]},
        ]
    finish = {"choices": [{"delta": {}, "finish_reason": "tool_calls" if calls else "stop"}]}
    events = [{"choices": [{"delta": delta}]} for delta in deltas]
    return sse(*events, finish, {"choices": [], "usage": USAGE}) + b"data: [DONE]\n\n"
