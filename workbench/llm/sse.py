"""Server-sent events, reduced to what model providers use: the `data` of each event."""

from __future__ import annotations

from workbench.errors import ModelError

MAX_EVENT_BYTES = 32 << 20


class EventSplitter:
    """Splits a whole network read at once. Line by line, a long reply costs several times as much."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[bytes]:
        """Providers put an event's JSON on one line, so each `data:` line is one event."""
        end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        if not end:
            self._partial += data
            if len(self._partial) > MAX_EVENT_BYTES:
                raise ModelError(f"The provider sent an event of more than {MAX_EVENT_BYTES >> 20} MB.")
            return []
        complete, self._partial = bytes(self._partial) + data[:end], bytearray(data[end:])
        return [line[5:] for line in complete.splitlines() if line.startswith(b"data:")]

    def close(self) -> list[bytes]:
        return self.feed(b"\n")
