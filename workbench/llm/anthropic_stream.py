"""Assembles a Messages stream. Several blocks may be open at once, so each delta goes by its index."""

from __future__ import annotations

import json
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from workbench.errors import ModelError
from workbench.llm.assembler import Assembler, PartialCall, token_counts, whole
from workbench.llm.endpoint import Endpoint

FINISHES = {"end_turn": "stop", "tool_use": "stop", "stop_sequence": "stop", "max_tokens": "length"}
# For each type of delta, the field that holds its piece.
PIECES = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "signature_delta": "signature",
    "input_json_delta": "partial_json",
}


@dataclass(slots=True)
class _Block:
    start: dict[str, Any]
    pieces: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def arguments(self) -> str:
        return whole(self.pieces.get("partial_json", ())) or json.dumps(self.start.get("input") or {})

    def in_layout(self) -> dict[str, Any]:
        match self.start["type"]:
            case "text":
                return {"text": len(whole(self.pieces["text"])), "fields": {}}
            case "tool_use":
                return {"call": True, "fields": {}}
        if "input" in self.start:  # A tool that the server ran itself.
            return {"fields": self.start | {"input": json.loads(self.arguments())}}
        return {"fields": self.start | {name: whole(pieces) for name, pieces in self.pieces.items()}}


class MessagesStream(Assembler):
    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._blocks: dict[int, _Block] = {}

    def _add(self, event: dict[str, Any]) -> None:
        match event.get("type"):
            case "content_block_delta":
                delta = event["delta"]
                if name := PIECES.get(delta["type"]):
                    self._add_piece(self._blocks[event["index"]], name, str(delta[name]))
            case "content_block_start":
                block = self._blocks[event["index"]] = _Block({**event["content_block"]})
                for name in ("text", "thinking"):
                    if block.start.get(name):
                        self._add_piece(block, name, str(block.start[name]))
            case "message_start":
                self._add_usage(event["message"])
            case "message_delta":
                self._add_usage(event)
                self._add_finish(event["delta"].get("stop_reason") or "end_turn")
            case "message_stop":
                self._calls = [
                    PartialCall(
                        str(block.start.get("id") or ""), str(block.start["name"]), [block.arguments()]
                    )
                    for block in self._blocks.values()
                    if block.start["type"] == "tool_use"
                ]
                self.done = True

    def _add_piece(self, block: _Block, name: str, piece: str) -> None:
        block.pieces[name].append(piece)
        if name == "text":
            self._text.append(piece)
        elif name == "thinking":
            self._reasoning.append(piece)

    def _add_usage(self, holder: dict[str, Any]) -> None:
        """Counts are totals so far, and a later event may leave some out."""
        self._usage |= {
            name: count for name, count in (holder.get("usage") or {}).items() if count is not None
        }

    def _add_finish(self, reason: str) -> None:
        if reason == "model_context_window_exceeded":
            raise ModelError("The model's context window filled up in mid-reply.", overflow=True)
        self._finish = FINISHES.get(reason, str(reason))

    def _kept(self) -> dict[str, Any]:
        layout = [block.in_layout() for block in self._blocks.values()]
        return {"blocks": layout} if any(part["fields"] for part in layout) else {}

    def _token_counts(self) -> dict[str, int | None]:
        usage = self._usage
        cached, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
        prompt = usage["input_tokens"] + (cached or 0) + (written or 0) if "input_tokens" in usage else None
        return token_counts(prompt, cached, written, usage.get("output_tokens"))
