"""The strict servers take what the dialects send, and refuse it once it is damaged."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from tests.workbench.llm.dialects import GO, assemble, encoded, exchange, request
from tests.workbench.llm.strict.server import StrictModel
from workbench.llm.scripted import call

PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}
REMOVED = object()


def post(model, dialect, body):
    connection = HTTPConnection(urlsplit(model.url).netloc)
    try:
        connection.request("POST", PATHS[dialect], json.dumps(body), {"anthropic-version": "2023-06-01"})
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


@pytest.mark.parametrize(
    ("dialect", "path", "value", "reason"),
    [
        ("chat", ["messages", 3], REMOVED, "followed by a tool message"),
        ("chat", ["messages", 3], {"role": "user", "content": "note"}, "followed by a tool message"),
        ("chat", ["messages", 2], REMOVED, "must answer a preceding call"),
        ("chat", ["messages", 2, "reasoning_content"], REMOVED, "missing reasoning_content"),
        ("responses", ["input", 4], REMOVED, "no tool output found"),
        ("responses", ["input", 3], REMOVED, "no tool call found"),
        ("responses", ["input", 1], REMOVED, "without its required reasoning item"),
        ("responses", ["input", slice(2, None)], REMOVED, "without its required following item"),
        ("responses", ["input", 1, "encrypted_content"], "partial", "bad encrypted content"),
        ("anthropic", ["messages", 2, "content", 0], REMOVED, "without tool_result blocks"),
        (
            "anthropic",
            ["messages", 2, "content", slice(0, 0)],
            [{"type": "text", "text": "note"}],
            "immediately",
        ),
        ("anthropic", ["messages", 1], REMOVED, "unexpected tool_use_id"),
        ("anthropic", ["messages", 1, "content", 1], REMOVED, "cannot be modified"),
        ("anthropic", ["messages", 1, "content", 0, "thinking"], "edited", "cannot be modified"),
        ("anthropic", ["messages", 1, "content", 2, "id"], "functions.a:0", "invalid characters"),
        ("anthropic", ["messages", 0, "content", 0, "text"], "edited", "the prefix has changed"),
        ("anthropic", ["system", 0, "text"], "edited", "the prefix has changed"),
        ("anthropic", ["tools", 0], REMOVED, "the prefix has changed"),
    ],
)
def test_a_damaged_request_is_refused(dialect, path, value, reason):
    with StrictModel() as model:
        model.script.extend([[call("a"), call("a")], "done", "done"])
        reply, _ = assemble(dialect, post(model, dialect, encoded(dialect, request(GO)))[1])
        body = container = encoded(dialect, request(GO, *exchange(reply)))
        assert post(model, dialect, body)[0] == 200, model.refused
        for key in path[:-1]:
            container = container[key]
        if value is REMOVED:
            del container[path[-1]]
        else:
            container[path[-1]] = value
        status, refusal = post(model, dialect, body)
    assert status == 400
    assert reason in refusal.decode()
