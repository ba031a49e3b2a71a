"""The Responses API, storing nothing."""

from tests.workbench.llm.strict.rules import (
    digest,
    parts,
    require,
    require_name,
    require_object,
    require_unique,
    sse,
)

USAGE = {"input_tokens": 100, "input_tokens_details": {"cached_tokens": 60}, "output_tokens": 7}


def check(body, headers):
    require(not {"messages", "max_tokens", "reasoning_effort"} & body.keys(), "unknown parameter")
    for tool in body.get("tools", ()):
        require_name(tool["name"])
        require(tool.get("strict") is False, "in strict mode every property must be required")
    items = body["input"]
    ids = [item.get("id", "") for item in items]
    for position, item in enumerate(items):
        if item.get("type") == "reasoning":
            require(
                item.get("encrypted_content") == digest(item["id"], body["model"]), "bad encrypted content"
            )
            following = "".join(ids[position + 1 : position + 2])
            require(_reasoning_of(following) == item["id"], "reasoning without its required following item")
        elif "id" in item:
            require(
                _reasoning_of(item["id"]) in ids[:position], "an item without its required reasoning item"
            )
        if item.get("role") == "assistant" and not isinstance(item["content"], str):
            require({"id", "status"} <= item.keys(), "an output message needs its id and status")
            require(all(part["type"] == "output_text" for part in item["content"]), "expected output_text")
    _check_calls(items)


def _reasoning_of(item_id):
    return item_id and f"rs_{item_id.split('_')[1]}"


def _check_calls(items):
    waiting, ids = set(), []
    for item in items:
        if item.get("type") == "function_call":
            require_name(item["name"])
            require_object(item["arguments"])
            require(0 < len(item["call_id"]) <= 64, "a call id has at most 64 characters")
            waiting.add(item["call_id"])
            ids.append(item["call_id"])
        elif item.get("type") == "function_call_output":
            require(item["call_id"] in waiting, "no tool call found for function call output")
            waiting.remove(item["call_id"])
    require(not waiting, "no tool output found for function call")
    require_unique(ids)


def stream(turn, number, body):
    text, calls = parts(turn)
    reasoning = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
    items = [{**reasoning, "encrypted_content": digest(reasoning["id"], body["model"])}]
    events = [
        {"type": "response.output_item.added", "item": {**reasoning, "encrypted_content": "partial"}},
        {"type": "response.reasoning_summary_text.delta", "delta": f"thought {number}"},
    ]
    if text:
        events.append({"type": "response.output_text.delta", "delta": text})
        content = [{"type": "output_text", "text": text}]
        items.append({"type": "message", "id": f"msg_{number}", "phase": "final_answer", "content": content})
    for index, (name, arguments) in enumerate(calls):
        # Longer than chat/completions allows.
        ids = {"id": f"fc_{number}_{index}", "call_id": f"call_{number}_{index}_{'x' * 40}"}
        items.append({"type": "function_call", **ids, "name": name, "arguments": arguments})
    done = [
        {"type": "response.output_item.done", "output_index": index, "item": item}
        for index, item in enumerate(items)
    ]
    return sse(*events, *done, {"type": "response.completed", "response": {"usage": USAGE}})
