"""For the chat's tests: a scripted model that a test feeds piece by piece, and ways to read a session."""

import json
import queue
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from workbench.llm.scripted import Raw, chunks

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="


class Trickle:
    def __init__(self):
        self.pieces = pieces = queue.Queue()

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                self.rfile.read(int(self.headers["content-length"]))
                self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")
                while piece := pieces.get():
                    self.wfile.write(piece)

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.environ = {"WORKBENCH_BASE_URL": f"http://127.0.0.1:{self.server.server_port}/v1"}

    def say(self, text, part="content"):
        self.pieces.put(chunks([{part: text}], "stop").split(b"\n\n")[0] + b"\n\n")

    def finish(self):
        self.pieces.put(chunks([], "stop"))
        self.hang_up()

    def hang_up(self):
        self.pieces.put(None)


@pytest.fixture
def trickle():
    model = Trickle()
    threading.Thread(target=model.server.serve_forever, args=(0.01,), daemon=True).start()
    yield model
    model.hang_up()
    model.server.shutdown()
    model.server.server_close()


def reply(text, reasoning="", **usage):
    body = chunks([{"reasoning_content": reasoning}, {"content": text}], "stop")
    counted = f"data: {json.dumps({'choices': [], 'usage': usage})}\n\n".encode() if usage else b""
    return Raw(body.replace(b"data: [DONE]", counted + b"data: [DONE]"))


def begin(server, text="go", **more):
    response = server.api.post("/sessions", json={"text": text, **more})
    assert response.status_code == 200, response.text
    return response.json()["id"]


def stream(server, path):
    with server.api.stream("GET", path) as response:
        assert response.status_code == 200, response.read()
        yield from (json.loads(line[6:]) for line in response.iter_lines() if line)


def until(server, session, wanted=lambda now: now["status"] == "idle"):
    """Follow the page's stream until `wanted` holds. Returns how things stand, and the items."""
    now, items = {}, {}
    for frame in stream(server, f"/sessions/{session}/view"):
        now |= frame["now"]
        items |= {item["index"]: item for item in frame["items"]}
        if wanted(now):
            return now, list(items.values())
    raise AssertionError("the stream ended")


def events(server, session):
    return list(stream(server, f"/sessions/{session}/events?follow=false"))
