"""The projection from log events to what the model sees. Each event is projected once."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from workbench.llm.messages import Image, Message, Prefix, RawCall

if TYPE_CHECKING:
    from workbench.sessions.log import LogEvent


class History:
    def __init__(self) -> None:
        self.prefix: Prefix | None = None
        self.messages: list[Message] = []

    def feed(self, event: LogEvent) -> None:
        data = event.data
        match event.type:
            case "request/prefix":
                self.prefix = Prefix(data["system"], json.dumps(data["tools"]))
            case "user/message":
                self.messages.append(Message("user", data["text"], images=_images(data)))
            case "context/note":
                self.messages.append(Message("user", f"<note>\n{data['text']}\n</note>"))
            case "assistant/message":
                calls = tuple(RawCall(**call) for call in data["calls"])
                self.messages.append(
                    Message("assistant", data["text"], data["reasoning"], calls, "", data["opaque"])
                )
            case "tool/result" if data["caller"] is None:  # A plugin's own calls are not the model's.
                text = f"Error: {data['content']}" if data["is_error"] else data["content"]
                self.messages.append(Message("tool", text, call_id=data["id"], is_error=data["is_error"]))


def _images(data: dict[str, Any]) -> tuple[Image, ...]:
    return tuple(Image(**image) for image in data.get("images", ()))
