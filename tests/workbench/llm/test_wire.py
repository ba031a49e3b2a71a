"""Each dialect through the installed command."""

import asyncio
import json
import re
import socket
import threading
from contextlib import closing, suppress
from functools import partial

import pytest

from tests.harness import WORD_COUNT, mounted
from tests.sandbox.confinement.scene import PATIENCE, eventually
from tests.workbench.apps.test_chat import CTRL_C, Terminal
from tests.workbench.llm.dialects import DIALECTS, STRICT
from tests.workbench.llm.strict.server import PROTOCOLS, StrictModel
from workbench.llm.scripted import Call, Raw, call

KEY = "sk-made-up-for-this-test"
MODELS = {
    "chat": "deepseek/deepseek-flash",
    "responses": "openai/gpt-6",
    "anthropic": "anthropic/claude-opus-5-6",
}
VARIABLES = {"chat": "DEEPSEEK_API_KEY", "responses": "OPENAI_API_KEY", "anthropic": "ANTHROPIC_API_KEY"}
REASONING = {
    "chat": b'"reasoning_content":"thought',
    "responses": b'"encrypted_content"',
    "anthropic": b'"signature"',
}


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


def test_a_run_loads_only_the_dialect_that_it_speaks(workbench):
    imports = workbench.run(env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = set(re.findall(r"workbench\.llm\.(\w+_(?:request|stream))", imports))
    assert loaded == {"chat_request", "chat_stream"}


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


def test_a_long_session_stays_valid_through_everything_that_changes_it(workbench, model, dialect):
    (workbench.workspace / "a.txt").write_text("one two three")
    count = call("word_count", path="a.txt")
    workbench.run(*mounted("words", WORD_COUNT), [count, count, Call("no such!", '{"cut')])

    def turn(terminal, on):
        """A turn that uses the prototype. The server has refused nothing."""
        model.script.extend([count, "counted"])
        shown = terminal.type("count again\n")
        assert (model.refused, PROTOCOLS[model.received[-1].path]) == ([], STRICT[on])
        assert "counted" in shown
        assert [event for event in workbench.log() if event["type"] == "tool/result"][-1]["data"][
            "content"
        ] == "3"

    for name in (name.partition("/")[0] for name in MODELS.values()):
        row = {
            "id": name,
            "name": "workbench.llm.provider",
            "config": {"provider": name, "base_url": model.url},
        }
        workbench.patch(f"- insert: [{json.dumps(row)}]")
    workbench.start = partial(workbench.start, "--continue")
    with closing(Terminal(workbench)) as terminal:
        terminal.open([call("bash", command="touch started; sleep 60"), count])
        terminal.type("wait\n", "> bash")
        asyncio.run(eventually((workbench.workspace / "started").exists))
        assert "Stopped." in terminal.type(CTRL_C)
        asked, cancelled = threading.Event(), threading.Event()
        model.script.append(lambda body: (asked.set(), cancelled.wait(PATIENCE), "too late")[-1])
        terminal.type("think\n", "think")
        assert asked.wait(PATIENCE)
        assert "Stopped." in terminal.type(CTRL_C)
        cancelled.set()
        turn(terminal, dialect)
        assert terminal.leave() == 0
    with closing(Terminal(workbench)) as terminal:
        terminal.open()
        turn(terminal, dialect)
        # Reasoning from before both resumes still went back, so the server has checked it.
        assert model.received[-1].body.count(REASONING[dialect]) == 8
        others = [(other, MODELS[other]) for other in DIALECTS if other != dialect]
        for on, name in [(dialect, f"{MODELS[dialect]}-other"), *others, (dialect, MODELS[dialect])]:
            terminal.type(f"/model {name}\n")
            turn(terminal, on)
            assert model.requests[-1]["model"] == name.partition("/")[2]
        model.script.append("what happened so far")
        terminal.type("/compact\n")
        turn(terminal, dialect)
        assert b"what happened so far" in model.received[-1].body
        assert b"touch started" not in model.received[-1].body
        assert terminal.leave() == 0
    assert len(list(workbench.home.glob("sessions/*.jsonl"))) == 1
