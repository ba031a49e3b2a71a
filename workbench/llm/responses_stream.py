"""Assembles a Responses stream. Deltas are for showing; finished items give the calls and what goes back."""

from __future__ import annotations

from typing import Any

from workbench.llm.assembler import Assembler, PartialCall, token_counts
from workbench.llm.endpoint import Endpoint
from workbench.llm.failures import stream_failure


class ResponsesStream(Assembler):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._items: list[tuple[int, dict[str, Any]]] = []
        self._layout: list[dict[str, Any]] = []

    def _add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta":
                self._text.append(str(event["delta"]))
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._reasoning.append(str(event["delta"]))
            case "response.output_item.done":
                self._items.append((event.get("output_index", len(self._items)), event["item"]))
            case "response.completed" if not self.done:
                self._end(event["response"])
            case "response.incomplete" if not self.done:
                reason = (event["response"].get("incomplete_details") or {}).get("reason") or "incomplete"
                self._finish = "length" if reason == "max_output_tokens" else str(reason)
                self._end(event["response"])
            case "response.failed":
                raise stream_failure(event["response"].get("error") or "", self._endpoint)

    def _end(self, response: dict[str, Any]) -> None:
        self._usage = {**(response.get("usage") or {})}
        # Items can finish out of order.
        items = [item for _, item in sorted(self._items, key=lambda entry: entry[0])]
        items = items or response.get("output") or []
        if not self._text:
            self._text += [_text_of(item) for item in items if item["type"] == "message"]
        self._calls = [
            PartialCall(str(item.get("call_id") or ""), str(item["name"]), [str(item.get("arguments") or "")])
            for item in items
            if item["type"] == "function_call"
        ]
        self._layout = _layout(items)
        self.done = True

    def _kept(self) -> dict[str, Any]:
        return {"items": self._layout} if any(part["fields"] for part in self._layout) else {}

    def _token_counts(self) -> dict[str, int | None]:
        usage, details = self._usage, self._usage.get("input_tokens_details") or {}
        cached, written = details.get("cached_tokens"), details.get("cache_write_tokens")
        return token_counts(usage.get("input_tokens"), cached, written, usage.get("output_tokens"))


def _layout(items: list[dict[str, Any]]) -> list[dict[str, Any]]:
    # Reasoning with no content is only a reference to what the server did not store. It cannot go
    # back, and without it neither can the ids of the items that it led to.
    usable = [
        item
        for item in items
        if item["type"] != "reasoning" or item.get("encrypted_content") or item.get("content")
    ]
    names = ("id", "phase") if len(usable) == len(items) else ("phase",)
    layout: list[dict[str, Any]] = []
    for item in usable:
        fields = {name: item[name] for name in names if item.get(name)}
        if item["type"] == "message":
            layout.append({"text": len(_text_of(item)), "fields": fields})
        elif item["type"] == "function_call":
            layout.append({"call": True, "fields": fields})
        else:
            layout.append({"fields": item})
    return layout


def _text_of(message: dict[str, Any]) -> str:
    return "".join(part.get("text") or part.get("refusal") or "" for part in message.get("content") or ())
