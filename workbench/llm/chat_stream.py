"""Assembles a chat/completions stream into a reply, across the ways that servers differ."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import from_json

from workbench.errors import ModelError
from workbench.llm.failures import stream_failure
from workbench.llm.messages import RawCall, Reply
from workbench.llm.sse import EventSplitter

COMPLETE = (None, "stop", "tool_calls", "function_call", "eos", "end_turn")


@dataclass(slots=True)
class _Call:
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)


class ChatStream:
    def __init__(self) -> None:
        self.done = False
        self.events = 0
        self._splitter = EventSplitter()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._reasoning_field = ""
        self._calls: list[_Call] = []
        self._by_index: dict[object, _Call] = {}
        self._finish: str | None = None
        self._usage: dict[str, Any] = {}

    def feed(self, data: bytes) -> tuple[str, str]:
        """Take bytes cut anywhere, and return the text and the reasoning that they add."""
        text_before, reasoning_before = len(self._text), len(self._reasoning)
        self._take(self._splitter.feed(data))
        return "".join(self._text[text_before:]), "".join(self._reasoning[reasoning_before:])

    def reply(self, provider: str) -> Reply:
        self._take(self._splitter.close())
        if not self.done:
            raise ModelError("The provider's stream ended before the reply did.", retryable=True)
        if self._finish in ("insufficient_system_resource", "error"):
            raise ModelError(f"The provider cut the reply short ({self._finish}).", retryable=True)
        text, calls = _whole(self._text), self._raw_calls()
        finish = "stop" if self._finish in COMPLETE else str(self._finish)
        if finish == "stop" and not calls and not text.strip():
            raise ModelError("The model's reply was empty.", retryable=True)
        opaque = json.dumps({"provider": provider, "field": self._reasoning_field}) if self._reasoning else ""
        return Reply(text, _whole(self._reasoning), calls, finish, self._token_counts(), opaque)

    def _take(self, events: list[bytes]) -> None:
        self.events += len(events)
        for event in events:
            try:
                chunk = from_json(event)
            except ValueError:
                chunk = self._unusual(event.strip())
            try:
                self._add_chunk(chunk)
            except (AttributeError, TypeError, KeyError):
                raise ModelError(
                    f"The provider sent a malformed event: {event[:200]!r}", retryable=True
                ) from None

    def _unusual(self, event: bytes) -> Any:
        if event in (b"[DONE]", b""):
            self.done = self.done or bool(event)
            return {}
        try:
            return json.loads(event)  # Unlike the fast parser, it takes half of a surrogate pair.
        except (ValueError, RecursionError):
            return None

    def _add_chunk(self, chunk: dict[str, Any]) -> None:
        if chunk.get("error"):
            raise stream_failure(chunk["error"])
        if usage := chunk.get("usage"):
            self._usage = {**usage}
        for choice in chunk.get("choices") or ():
            self._finish = choice.get("finish_reason") or self._finish
            delta = choice.get("delta") or {}
            if content := delta.get("content"):
                self._add_content(content)
            if len(delta) > 1 or not content:
                self._add_rest(delta)

    def _add_content(self, content: str | list[dict[str, Any]]) -> None:
        if isinstance(content, str):
            self._text.append(content)
            return
        for part in content:
            if part.get("type") == "thinking":
                self._reasoning += [str(piece.get("text", "")) for piece in part["thinking"]]
            else:
                self._text.append(str(part.get("text", "")))

    def _add_rest(self, delta: dict[str, Any]) -> None:
        for name in ("reasoning_content", "reasoning"):
            if piece := delta.get(name):
                self._reasoning.append(str(piece))
                self._reasoning_field = name
                break
        if refusal := delta.get("refusal"):
            self._text.append(str(refusal))
        for fragment in delta.get("tool_calls") or ():
            call, function = self._call_for(fragment), fragment.get("function") or {}
            call.id = call.id or str(fragment.get("id") or "")
            call.name = call.name or str(function.get("name") or "")
            if arguments := function.get("arguments"):
                call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _call_for(self, fragment: dict[str, Any]) -> _Call:
        """The index is a key, and may be absent. A new id starts a new call."""
        index, call_id = fragment.get("index"), fragment.get("id")
        call = self._by_index.get(index) if index is not None or not self._calls else self._calls[-1]
        if call is None or (call_id and call.id and call_id != call.id):
            call = self._by_index[index] = _Call()
            self._calls.append(call)
        return call

    def _raw_calls(self) -> tuple[RawCall, ...]:
        calls: dict[str, RawCall] = {}
        for call in self._calls:
            # A result finds its call by id, so each needs one of its own.
            call_id = call.id if call.id and call.id not in calls else f"call_{os.urandom(8).hex()}"
            calls[call_id] = RawCall(call_id, call.name, _whole(call.arguments))
        return tuple(calls.values())

    def _token_counts(self) -> dict[str, Any]:
        details = self._usage.get("prompt_tokens_details")
        cached = details.get("cached_tokens") if isinstance(details, dict) else None
        return {
            "input_tokens": self._usage.get("prompt_tokens"),
            "cached_tokens": cached or self._usage.get("prompt_cache_hit_tokens"),
            "output_tokens": self._usage.get("completion_tokens"),
        }


def _whole(pieces: list[str]) -> str:
    """Join pieces, mending a surrogate pair that was split between two of them."""
    return "".join(pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
