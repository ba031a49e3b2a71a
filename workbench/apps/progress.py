"""One line of progress for the log events that a person wants to see go by."""

from __future__ import annotations

from typing import Any

from workbench import LogEvent
from workbench.cost.totals import Totals
from workbench.sessions.log import Session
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
        case "compaction/start":
            line = f"Compacting about {data['tokens']:,} tokens..."
        case "compaction/end" if data["outcome"] == "completed":
            line = f"Compacted to about {data['after']:,} tokens."
        case "compaction/end":
            line = f"The compaction did not finish, and nothing was lost. {data.get('error') or ''}"
        case "sandbox/notice":
            line = f"  ! sandbox: {one_line(data['text'], 300)}"
        case _:
            return None
    return printable(line.rstrip())


def usage_line(session: Session) -> str | None:
    """What the last turn used, if the provider said."""
    totals = Totals.of_last_turn(session)
    return f"[{totals}]" if totals.input_tokens else None


def _gist(arguments: dict[str, Any]) -> str:
    """The first piece of text among a call's arguments: its path, command or name."""
    return one_line(next((value for value in arguments.values() if isinstance(value, str)), ""))
