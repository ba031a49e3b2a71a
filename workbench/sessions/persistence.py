"""Keeps each session in `$WORKBENCH_HOME/sessions/ID.jsonl`, readable by its owner alone."""

from __future__ import annotations

import os
from pathlib import Path

from workbench import Context, LogEvent
from workbench.errors import LogError
from workbench.sessions.log import Session

inject = ["sessions", "launch"]


class LogFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: dict[str, int] = {}

    def write(self, event: LogEvent) -> None:
        try:
            file = self._files.get(event.session) or self._open(event.session)
            _append_whole(file, event.to_line().encode())
            if event.type == "turn/end":
                os.fsync(file)
        except OSError as error:
            raise LogError(
                f"Cannot write the session log in {self._folder}: {error.strerror}. "
                "Make room there, or set WORKBENCH_HOME to a writable folder."
            ) from None

    def close(self, session: Session) -> None:
        if session.id in self._files:
            os.close(self._files.pop(session.id))

    def close_all(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def _open(self, session_id: str) -> int:
        self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        self._folder.mkdir(0o700, exist_ok=True)
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._files[session_id] = os.open(self._folder / f"{session_id}.jsonl", flags, 0o600)
        return self._files[session_id]


def _append_whole(file: int, line: bytes) -> None:
    """On a full disk, take a partial line back, or the next event would be glued to it."""
    written = 0
    try:
        while written < len(line):
            written += os.write(file, line[written:])
    except OSError:
        os.ftruncate(file, os.fstat(file).st_size - written)
        raise


def apply(ctx: Context) -> None:
    files = LogFiles(ctx.launch.home / "sessions")
    ctx.defer(files.close_all, "log files")
    ctx.sessions.store(files.write)
    ctx.on("session/closed", files.close)
