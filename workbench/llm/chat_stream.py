"""Assembles a chat/completions stream into a reply, across the ways that servers differ."""

from __future__ import annotations

import json
from typing import Any

from workbench.errors import ModelError
from workbench.llm.assembler import Assembler, PartialCall, token_counts, whole
from workbench.llm.endpoint import Endpoint

COMPLETE = ("stop", "tool_calls", "function_call", "eos", "end_turn")
# The types of reasoning detail that come in pieces, and the field that the pieces are in.
PIECED = {"reasoning.text": "text", "reasoning.summary": "summary"}


class ChatStream(Assembler):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._reasoning_field = ""
        self._details: list[tuple[dict[str, Any], list[str]]] = []
        """OpenRouter's blocks of reasoning, each with the pieces of its text."""
        self._position_of_index: dict[object, int] = {}
        self._extras: dict[int, Any] = {}
        """Gemini's thought signatures, by the position of the call."""

    def _end_marker(self) -> None:
        self.done = True

    def _add(self, event: dict[str, Any]) -> None:
        if usage := event.get("usage"):
            self._usage = {**usage}
        for choice in event.get("choices") or ():
            delta = choice.get("delta") or {}
            if content := delta.get("content"):
                self._add_content(content)
            if len(delta) > 1 or not content:
                self._add_rest(delta)
            if finish := choice.get("finish_reason"):
                self._add_finish(str(finish))

    def _add_finish(self, finish: str) -> None:
        if finish in ("insufficient_system_resource", "error"):
            raise ModelError(f"The provider cut the reply short ({finish}).", retryable=True)
        self._finish = "stop" if finish in COMPLETE else finish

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
        name = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if piece := delta.get(name):
            self._reasoning.append(str(piece))
            self._reasoning_field = name
        for detail in delta.get("reasoning_details") or ():
            self._add_detail(detail, already_shown=bool(piece))
        if refusal := delta.get("refusal"):
            self._text.append(str(refusal))
        for fragment in delta.get("tool_calls") or ():
            self._add_fragment(fragment)
        if extra := delta.get("extra_content"):  # On no call of its own, it signs the first.
            self._extras.setdefault(0, extra)

    def _add_detail(self, detail: dict[str, Any], already_shown: bool) -> None:
        name = PIECED.get(detail.get("type", ""))
        piece = str(detail.get(name) or "") if name else ""
        if not already_shown:
            self._reasoning.append(piece)
        last, pieces = self._details[-1] if self._details else ({}, [])
        same_block = (last.get("type"), last.get("index")) == (detail.get("type"), detail.get("index"))
        if name and same_block and not (piece and last.get("signature")):
            last |= {key: value for key, value in detail.items() if value}
            pieces.append(piece)
        else:
            self._details.append(({**detail}, [piece]))

    def _add_fragment(self, fragment: dict[str, Any]) -> None:
        position, function = self._position(fragment), fragment.get("function") or {}
        call = self._calls[position]
        call.id = call.id or str(fragment.get("id") or "")
        call.name = call.name or str(function.get("name") or "")
        if arguments := function.get("arguments"):
            call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        if extra := fragment.get("extra_content"):
            self._extras[position] = extra

    def _position(self, fragment: dict[str, Any]) -> int:
        """The index is a key, and may be absent. A new id starts a new call."""
        index, last = fragment.get("index"), len(self._calls) - 1
        position = last if index is None else self._position_of_index.get(index, -1)
        if position < 0 or _starts_another(fragment, self._calls[position]):
            position = self._position_of_index[index] = last + 1
            self._calls.append(PartialCall())
        return position

    def _kept(self) -> dict[str, Any]:
        extras = [self._extras.get(position) for position in range(len(self._calls))]
        details = [
            detail | {PIECED[detail["type"]]: whole(pieces)} if any(pieces) else detail
            for detail, pieces in self._details
        ]
        kept = {"field": self._reasoning_field, "details": details, "extras": any(extras) and extras}
        return {name: value for name, value in kept.items() if value}

    def _token_counts(self) -> dict[str, int | None]:
        usage, details = self._usage, self._usage.get("prompt_tokens_details") or {}
        cached = usage.get("prompt_cache_hit_tokens") or details.get("cached_tokens")
        counts = token_counts(
            usage.get("prompt_tokens"),
            cached,
            details.get("cache_write_tokens"),
            usage.get("completion_tokens"),
        )
        # xAI leaves reasoning out of its output count, but not out of its total or its bill.
        total, prompt, output = usage.get("total_tokens"), counts["input_tokens"], counts["output_tokens"]
        if isinstance(total, int) and prompt and output and total > prompt + output:
            counts["uncounted_reasoning_tokens"] = total - prompt - output
        return counts


def _starts_another(fragment: dict[str, Any], call: PartialCall) -> bool:
    if fragment.get("id") and call.id:
        return bool(fragment["id"] != call.id)
    # Gemini may send whole calls with neither an index nor an id.
    named = (fragment.get("function") or {}).get("name")
    return bool(named and call.name and not call.id and fragment.get("index") is None)
