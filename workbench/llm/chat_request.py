"""Encodes a request for chat/completions. Each message is encoded once, however often it is sent."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import Any

from workbench.llm.messages import Message, Prefix, RawCall, Request
from workbench.tools.calls import TOOL_NAME, parse_arguments


@dataclass(slots=True)
class _Sent:
    """What a session has sent so far, and its bytes. The next request usually only adds to it."""

    prefix: Prefix
    data: bytearray
    messages: tuple[Message, ...] = ()

    def begins(self, request: Request) -> bool:
        return self.prefix == request.prefix and self.messages == request.messages[: len(self.messages)]


class ChatEncoder:
    def __init__(self, provider: str, always_return_reasoning: bool) -> None:
        self._provider = provider
        self._always_return_reasoning = always_return_reasoning
        self._sent: dict[str, _Sent] = {}

    def body(self, request: Request, model: str) -> bytes:
        config = request.config
        options = {
            "model": model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "max_tokens": config.max_tokens,
            "temperature": config.temperature,
            "reasoning_effort": config.reasoning_effort,
        }
        head = _json({name: value for name, value in options.items() if value is not None})
        # Messages come last, so that each request's bytes extend those of the one before.
        return b"".join([head[:-1], self._conversation(request), b"]}"])

    def forget(self, session_id: str) -> None:
        self._sent.pop(session_id, None)

    def _conversation(self, request: Request) -> bytearray:
        sent = self._sent.get(request.config.session)
        if sent is None or not sent.begins(request):
            sent = _Sent(request.prefix, bytearray(_opening(request.prefix)))
        for message in request.messages[len(sent.messages) :]:
            sent.data += (b"" if sent.data.endswith(b"[") else b",") + self._encode(message)
        sent.messages = request.messages
        if not request.aside:
            self._sent[request.config.session] = sent
        return sent.data

    def _encode(self, message: Message) -> bytes:
        fields: dict[str, Any] = {"role": message.role, "content": message.text}
        if message.role == "tool":
            fields["tool_call_id"] = message.call_id
        if message.role == "assistant":
            fields |= self._reasoning(message)
        if message.calls:
            fields["tool_calls"] = [_call(call) for call in message.calls]
        return _json(fields)

    def _reasoning(self, message: Message) -> dict[str, str]:
        source = json.loads(message.opaque or "{}")
        ours = source.get("provider") == self._provider
        if self._always_return_reasoning:
            return {"reasoning_content": message.reasoning if ours else ""}
        return {source["field"]: message.reasoning} if ours and source["field"] else {}


def _opening(prefix: Prefix) -> bytes:
    tools = [{"type": "function", "function": tool} for tool in json.loads(prefix.tools)]
    system = _json({"role": "system", "content": prefix.system}) if prefix.system else b""
    return (b',"tools":' + _json(tools) if tools else b"") + b',"messages":[' + system


def _call(call: RawCall) -> dict[str, Any]:
    """Servers refuse a history that holds a malformed call, even one that the model made."""
    name = call.name if TOOL_NAME.fullmatch(call.name) else "invalid_name"
    arguments = (
        call.arguments if call.arguments.strip() and parse_arguments(call.arguments) is not None else "{}"
    )
    return {"id": call.id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")
