"""One line of progress for the log events that a person wants to see go by."""

from __future__ import annotations

from typing import Any

from workbench import LogEvent
from workbench.text import one_line, printable


def progress_line(event: LogEvent) -> str | None:
    data = event.data
    match event.type:
        case "tool/call":
            line = f"{'  ' if data['caller'] else ''}> {one_line(data['name'])} {_gist(data['arguments'])}"
        case "tool/result" if data["is_error"]:
            line = f"  ! {one_line(data['content'], 300)}"
        case "request/retry":
            line = f"{data['error']} Trying again in {data['wait']:g} s."
        case "sandbox/notice":
            line = f"  ! sandbox: {one_line(data['text'], 300)}"
        case _:
            return None
    return printable(line.rstrip())


def _gist(arguments: dict[str, Any]) -> str:
    """The first piece of text among a call's arguments: its path, command or name."""
    return one_line(next((value for value in arguments.values() if isinstance(value, str)), ""))
