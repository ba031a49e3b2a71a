"""A transcript's items, as the page gets them. These may be slow, and run in a thread."""

from __future__ import annotations

import json
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import PurePath

from workbench.text import one_line, printable
from workbench.web.chat.markdown import Draft, blocks
from workbench.web.chat.transcript import Data, Item
from workbench.web.highlight import Line, highlight

MAX_DIFF_LINES = 400
LANGUAGES = {"command": "bash", "code": "python", "tests": "python"}
"""Of the arguments that hold source."""


def snapshot(item: Item) -> Item:
    """A copy that later events leave alone."""
    parts = ("text", "reasoning") if item.kind == "reply" else ()
    return replace(item, data={**item.data, **{part: "".join(item.data[part]) for part in parts}})


class Rows:
    """Those for one reader. Of a reply that is streaming, it gives only what that reader lacks."""

    def __init__(self) -> None:
        self._drafts: dict[int, tuple[Draft, int]] = {}

    def of(self, items: list[Item]) -> list[Data]:
        return [{"index": item.index, "kind": item.kind, **self._body(item)} for item in items]

    def _body(self, item: Item) -> Data:
        match item.kind:
            case "reply":
                return self._reply(item.index, **item.data)
            case "tool":
                return _tool(item.data)
            case "user":
                return {**item.data, "images": len(item.data["images"])}
        return item.data

    def _reply(self, index: int, text: str, reasoning: str, state: str) -> Data:
        draft, sent = self._drafts.pop(index, (Draft(), 0))
        if state == "streaming":
            self._drafts[index] = draft, len(reasoning)
            kept, nodes = draft.advance(text)
            return {
                "state": state,
                "kept": kept,
                "blocks": nodes,
                "reasoning": reasoning[sent:],
                "adds": sent > 0,
            }
        return {"state": state, "kept": 0, "blocks": blocks(text), "reasoning": reasoning, "text": text}


def details(item: Item) -> Data:
    """What is too large to send before it is wanted."""
    if item.kind == "user":
        return {"images": item.data["images"]}
    if item.kind != "tool":
        return {}
    arguments = item.data["arguments"]
    languages = {**LANGUAGES, "content": _language(arguments)}
    return {
        "arguments": [[name, _listed(value, languages.get(name, ""))] for name, value in arguments.items()],
        "result": item.data["result"],
    }


def _listed(value: object, language: str) -> list[Line]:
    if isinstance(value, str):
        return highlight(printable(value), language)
    return highlight(json.dumps(value, indent=2, ensure_ascii=False), "json")


def _tool(data: Data) -> Data:
    arguments = data["arguments"]
    gist = next((value for value in arguments.values() if isinstance(value, str)), "")
    row = {name: data[name] for name in ("id", "name", "caller", "failed")}
    row |= {"gist": printable(one_line(gist, 200)), "done": data["result"] is not None}
    if data["failed"]:
        return {**row, "problem": one_line(data["result"], 300)}
    match data["name"], arguments:
        case "edit", {"old": str(old), "new": str(new)}:
            return {**row, "diff": _diff(old, new, _language(arguments))}
    return row


def _language(arguments: Data) -> str:
    return PurePath(str(arguments.get("path", ""))).suffix.removeprefix(".")


def _diff(old: str, new: str, language: str) -> Data:
    """Lines of [sign, pieces]. `cut` says that the edit goes on."""
    sides = [text.removesuffix("\n").split("\n") if text else [] for text in (old, new)]
    shown = [side[:MAX_DIFF_LINES] for side in sides]
    before, after = (highlight(printable("\n".join(side)), language) for side in shown)
    lines: list[tuple[str, Line]] = []
    matcher = SequenceMatcher(None, shown[0], shown[1], autojunk=False)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        lines += [(" " if change == "equal" else "-", line) for line in before[start:end]]
        if change != "equal":
            lines += [("+", line) for line in after[new_start:new_end]]
    return {"lines": lines, "cut": shown != sides}
