"""Encodes a request for chat/completions. Each message is encoded once, however often it is sent."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from workbench.llm.messages import Message, Prefix, RawCall, Request
from workbench.tools.calls import TOOL_NAME, parse_arguments


@dataclass(frozen=True, slots=True)
class ChatEncoder:
    provider: str
    always_return_reasoning: bool

    def body(self, request: Request, model: str) -> bytes:
        config, key = request.config, self.provider
        options = {
            "model": model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": config.max_tokens,
            "temperature": config.temperature,
            "reasoning_effort": config.reasoning_effort,
        }
        head = _json({name: value for name, value in options.items() if value is not None})
        messages = [message.encoded.get(key) or self._encode(message) for message in request.messages]
        # Messages come last, so that each request's bytes extend those of the one before.
        return b"".join([head[:-1], self._opening(request.prefix), b",".join(messages), b"]}"])

    def _opening(self, prefix: Prefix) -> bytes:
        if self.provider not in prefix.encoded:
            tools = [{"type": "function", "function": tool} for tool in json.loads(prefix.tools)]
            prefix.encoded[self.provider] = (
                (b',"tools":' + _json(tools) if tools else b"")
                + b',"messages":['
                + (_json({"role": "system", "content": prefix.system}) + b"," if prefix.system else b"")
            )
        return prefix.encoded[self.provider]

    def _encode(self, message: Message) -> bytes:
        fields: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.role == "tool":
            fields["tool_call_id"] = message.call_id
        if message.role == "assistant":
            fields |= self._reasoning(message)
        if message.calls:
            fields["tool_calls"] = [_call(call) for call in message.calls]
        encoded = message.encoded[self.provider] = _json(fields)
        return encoded

    def _reasoning(self, message: Message) -> dict[str, str]:
        source = json.loads(message.opaque or "{}")
        ours = source.get("provider") == self.provider
        if self.always_return_reasoning:
            return {"reasoning_content": message.reasoning if ours else ""}
        return {source["field"]: message.reasoning} if ours and source["field"] else {}


def _call(call: RawCall) -> dict[str, Any]:
    """Servers refuse a history that holds a malformed call, even one that the model made."""
    name = call.name if TOOL_NAME.fullmatch(call.name) else "invalid_name"
    arguments = (
        call.arguments if call.arguments.strip() and parse_arguments(call.arguments) is not None else "{}"
    )
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
