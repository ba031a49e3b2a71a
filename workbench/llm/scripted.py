"""A scripted model: a real chat/completions server on loopback that plays back given replies.

It is for the demo, for benchmarks and for tests. It understands nothing.
"""

from __future__ import annotations

import json
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: dict[str, Any] | str
    """Text is sent as it is, so that a script can send broken JSON."""


@dataclass(frozen=True, slots=True)
class Raw:
    """A response that is sent byte for byte."""

    body: bytes
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


Turn = str | Call | list[Call] | Raw
Line = Turn | Callable[[dict[str, Any]], Turn]
"""A reply, or a function from the request to one."""


def call(tool: str, /, **arguments: Any) -> Call:
    return Call(tool, arguments)


@dataclass(frozen=True, slots=True)
class Received:
    body: bytes
    headers: dict[str, str]
    at: float
    path: str = ""


class ScriptedModel:
    def __init__(self, script: Iterable[Line] = ()) -> None:
        self.script = deque(script)
        self.received: list[Received] = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def environ(self) -> dict[str, str]:
        """The variables that point a workbench at this model."""
        return {"WORKBENCH_MODEL": "openai-compatible/scripted", "WORKBENCH_BASE_URL": self.url}

    @property
    def requests(self) -> list[dict[str, Any]]:
        return [json.loads(received.body) for received in self.received]

    def respond(self, received: Received) -> Raw:
        self.received.append(received)
        if not self.script:
            return Raw(b'{"error": {"message": "the script has no more replies"}}', 400)
        line = self.script.popleft()
        turn = line(json.loads(received.body)) if callable(line) else line
        return turn if isinstance(turn, Raw) else Raw(event_stream(turn, len(self.received)))


def event_stream(turn: str | Call | list[Call], number: int) -> bytes:
    if isinstance(turn, str):
        return chunks([{"role": "assistant", "content": turn}], "stop")
    calls = turn if isinstance(turn, list) else [turn]
    return chunks([_call_delta(call, index, number) for index, call in enumerate(calls)], "tool_calls")


def chunks(deltas: Iterable[dict[str, Any]], finish: str) -> bytes:
    choices: list[dict[str, Any]] = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
    choices.append({"index": 0, "delta": {}, "finish_reason": finish})
    events = [json.dumps({"object": "chat.completion.chunk", "choices": [choice]}) for choice in choices]
    return "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]).encode()


def _call_delta(call: Call, index: int, number: int) -> dict[str, Any]:
    arguments = call.arguments if isinstance(call.arguments, str) else json.dumps(call.arguments)
    function = {"name": call.name, "arguments": arguments}
    return {
        "tool_calls": [
            {"index": index, "id": f"call_{number}_{index}", "type": "function", "function": function}
        ]
    }


def _handler(model: ScriptedModel) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True
        wbufsize = -1

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            headers = {name.lower(): value for name, value in self.headers.items()}
            response = model.respond(Received(body, headers, time.perf_counter(), self.path))
            self.send_response(response.status)
            fixed = {"content-type": "text/event-stream", "content-length": str(len(response.body))}
            for name, value in {**fixed, **response.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(response.body)

        def handle(self) -> None:
            try:
                super().handle()
            except ConnectionError:  # A client that was cancelled or killed has hung up.
                self.wfile = self.rfile

        def log_message(self, format: str, *args: object) -> None:
            pass

    return Handler
