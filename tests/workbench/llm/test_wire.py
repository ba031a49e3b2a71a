"""Each dialect through the installed command."""

import json
import socket
import threading
from contextlib import suppress

import pytest

from tests.workbench.llm.dialects import DIALECTS, STRICT
from tests.workbench.llm.strict.server import StrictModel
from workbench.llm.scripted import Raw

KEY = "sk-made-up-for-this-test"
MODELS = {
    "chat": "deepseek/deepseek-flash",
    "responses": "openai/gpt-6",
    "anthropic": "anthropic/claude-opus-5-6",
}
VARIABLES = {"chat": "DEEPSEEK_API_KEY", "responses": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
PATHS = {"chat": "/v1/chat/completions", "responses": "/v1/responses", "anthropic": "/v1/messages"}


@pytest.fixture
def model():
    with StrictModel() as strict:
        yield strict
    assert strict.refused == []


@pytest.fixture(params=DIALECTS)
def dialect(request, workbench):
    """The harness has already pointed every provider at the scripted server."""
    workbench.environ |= {"WORKBENCH_MODEL": MODELS[request.param], **dict.fromkeys(VARIABLES.values(), KEY)}
    return request.param


def test_a_bad_key_fails_at_once_and_is_never_shown(workbench, model, dialect):
    quoted = f"Bad key: {KEY}, ".ljust(480, "-") + f" {KEY}"  # The second is cut short when it is shown.
    ran = workbench("run", "go", script=[Raw(json.dumps({"error": {"message": quoted}}).encode(), 401)] * 4)
    assert (ran.status, len(ran.requests)) == (1, 1)
    assert f"Check {VARIABLES[dialect]}" in ran.stderr
    assert KEY[:10] not in ran.stderr + str(workbench.log())
    sent = {name: value for name, value in model.received[0].headers.items() if KEY in value}
    assert sent == ({"x-api-key": KEY} if dialect == "anthropic" else {"authorization": f"Bearer {KEY}"})


def test_an_overload_and_a_dropped_stream_are_tried_again_and_leave_nothing_behind(workbench, dialect):
    def dropped(body):
        return Raw(STRICT[dialect].stream("half", 1, body).rstrip().rpartition(b"\n\n")[0])

    workbench.patch("- {id: llm-retry, config: {first_wait: 0.001}}")
    ran = workbench.run(Raw(b"busy", 529), dropped)
    assert ran.requests == [ran.requests[0]] * 3
    assert [event["data"]["text"] for event in workbench.log() if event["type"] == "assistant/message"] == [
        "done"
    ]


def test_retries_are_bounded_and_a_long_wait_is_left_to_the_user(workbench):
    ran = workbench("run", "go", script=[Raw(b"busy", 503, {"retry-after": "0"})] * 9)
    assert (ran.status, len(ran.requests)) == (1, 4)
    ran = workbench("run", "go", script=[Raw(b"slow down", 429, {"retry-after": "3600"})] * 9)
    assert (ran.status, len(ran.requests)) == (1, 1)
    assert "a wait of 3,600 s" in ran.stderr


def test_a_providers_options_shape_the_request(workbench, model):
    workbench.patch("""
        - insert:
          - id: mine
            name: workbench.llm.provider
            config:
              provider: mine
              options: {key_header: api-key, fixed_body: {stream_options: null, seed: 1}}
    """)
    ran = workbench.run(env={"WORKBENCH_MODEL": "mine/m", "WORKBENCH_API_KEY": KEY})
    assert (ran.requests[0]["seed"], "stream_options" in ran.requests[0]) == (1, False)
    assert [name for name, value in model.received[0].headers.items() if KEY in value] == ["api-key"]


@pytest.mark.parametrize("ping", [b": ping\n\n", b'event: ping\ndata: {"type": "ping"}\n\n'])
def test_a_stream_of_only_pings_fails(workbench, ping):
    def serve(listener):
        connection, _ = listener.accept()
        with connection, suppress(ConnectionError):
            connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            for _ in range(600):
                if connection.send(ping, socket.MSG_NOSIGNAL) and stop.wait(0.05):
                    return

    stop = threading.Event()
    workbench.patch("""
        - {id: llm-retry, disabled: true}
        - {id: llm-openai-compatible, config: {provider: openai-compatible, dialect: anthropic, silence: 0.5}}
    """)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        ran = workbench(
            "run", "go", env={"WORKBENCH_BASE_URL": f"http://127.0.0.1:{listener.getsockname()[1]}"}
        )
        stop.set()
    assert ran.status == 1
    assert "sent nothing for 0.5 s" in ran.stderr
