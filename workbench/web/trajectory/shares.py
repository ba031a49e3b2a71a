"""Which plugin contributes what to a request. Tokens are estimated, since providers count only the whole."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel

from workbench.compaction.tokens import message_tokens, text_tokens
from workbench.web.trajectory.rebuilt import Rebuilt

CONVERSATION = "the conversation"
UNKNOWN = "not recorded"
SPEAKERS = {"user": "your messages and notes", "assistant": "the model's replies"}


class Share(BaseModel):
    owner: str
    kind: Literal["section", "tool", "results", "messages"]
    name: str
    tokens: int
    text: str = ""


def shares(rebuilt: Rebuilt) -> list[Share]:
    prefixes = (event.data for event in reversed(rebuilt.before) if event.type == "request/prefix")
    prefix = next(prefixes, {"system": "", "tools": []})
    return [*_sections(prefix), *_tools(prefix), *_messages(rebuilt)]


def _sections(prefix: dict[str, Any]) -> Iterator[Share]:
    rest = prefix["system"]
    for name, owner, length in prefix.get("owners", {}).get("sections", [("system", None, len(rest))]):
        text, rest = rest[:length], rest[length:].removeprefix("\n\n")
        yield Share(owner=owner or UNKNOWN, kind="section", name=name, tokens=text_tokens(text), text=text)


def _tools(prefix: dict[str, Any]) -> Iterator[Share]:
    for spec in prefix["tools"]:
        yield Share(
            owner=prefix.get("owners", {}).get("tools", {}).get(spec["name"], UNKNOWN),
            kind="tool",
            name=spec["name"],
            tokens=text_tokens(json.dumps(spec)),
            text=json.dumps(spec, indent=2, ensure_ascii=False),
        )


def _messages(rebuilt: Rebuilt) -> Iterator[Share]:
    results: dict[str, list[dict[str, Any]]] = {}
    for event in rebuilt.before:
        if event.type == "tool/result" and event.data["caller"] is None:
            results.setdefault(event.data["id"], []).append(event.data)
    spoken, returned = Counter[str](), Counter[tuple[str, str]]()
    # From the end, since some models use one call id again and a compaction drops the earliest.
    for message in reversed(rebuilt.request.messages):
        if message.role == "tool":
            result = results[message.call_id].pop()
            returned[result["owner"] or CONVERSATION, result["name"]] += message_tokens(message)
        else:
            spoken[SPEAKERS[message.role]] += message_tokens(message)
    for name, tokens in spoken.items():
        yield Share(owner=CONVERSATION, kind="messages", name=name, tokens=tokens)
    for (owner, name), tokens in returned.items():
        yield Share(owner=owner, kind="results", name=name, tokens=tokens)
