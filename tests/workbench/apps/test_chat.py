"""The plain chat, on a real pseudo-terminal."""

import asyncio
import fcntl
import os
import pty
import select
import termios
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.sandbox.confinement.scene import PATIENCE, Sleepers, eventually
from tests.workbench.confined.world import bash, plugin, tool
from workbench.llm.scripted import call, chunks

CTRL_C, CTRL_D, PROMPT, QUESTION = "\x03", "\x04", "you> ", "[n] no: "


class Terminal:
    def __init__(self, workbench):
        self._workbench = workbench
        self._unread = self.shown = ""
        self.process = None

    def open(self, *script, env=None):
        self._workbench.model.script.extend(script)
        self._master, slave = pty.openpty()
        self.process = self._workbench.start(
            env=env,
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self.until(PROMPT)

    def until(self, text):
        """What is shown up to the next `text`."""
        while text not in self._unread:
            data = b""
            if select.select([self._master], [], [], PATIENCE)[0]:
                with suppress(OSError):
                    data = os.read(self._master, 1 << 16)
            assert data, f"no {text!r} in:\n{self.shown}"
            self._unread += data.decode(errors="replace")
            self.shown += data.decode(errors="replace")
        before, _, self._unread = self._unread.partition(text)
        return before

    def type(self, keys, until=PROMPT):
        os.write(self._master, keys.encode())
        return self.until(until)

    def leave(self, keys=CTRL_D):
        os.write(self._master, keys.encode())
        return self.process.wait(PATIENCE)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
def terminal(workbench):
    terminal = Terminal(workbench)
    yield terminal
    terminal.close()
    assert "Traceback" not in terminal.shown


def test_a_reply_is_shown_while_it_streams(terminal):
    shown = threading.Event()
    first, rest = chunks([{"content": "early "}, {"content": "late"}], "stop").split(b"\n\n", 1)

    class Slow(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            self.wfile.write(b"HTTP/1.0 200 OK\r\ncontent-type: text/event-stream\r\n\r\n%s\n\n" % first)
            shown.wait(2 * PATIENCE)
            self.wfile.write(rest)

    with HTTPServer(("127.0.0.1", 0), Slow) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        terminal.open(env={"WORKBENCH_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1"})
        terminal.type("hello\n", "early")
        shown.set()
        assert "late" in terminal.until(PROMPT)
    assert terminal.leave() == 0


def test_commands_work_and_a_broken_guard_can_be_stopped_without_the_model(terminal, workbench):
    guard = plugin("ctx.tools.guard(lambda call: 1 / 0)", "observe")
    terminal.open(*guard, bash("touch a"), "stuck", bash("touch b"), "free")
    listing = terminal.type("/help\n")
    assert all(name in listing for name in ("/exit", "/stop", "/wish", "Ctrl-C"))
    assert "Did you mean 'help'?" in terminal.type("/hlep\n")
    assert "of prototype:p failed" in terminal.type("go\n")
    assert "dyn-1 (p) is stopped" in terminal.type("/stop\n")
    assert "free" in terminal.type("again\n")
    assert terminal.leave("/exit\n") == 0
    assert os.listdir(workbench.workspace) == ["b"]


def test_only_an_explicit_yes_to_the_question_shown_approves(terminal, workbench):
    asks = [bash(f"echo >> ../{name}", permission="danger-full-access") for name in "abcdd"]
    terminal.open(*asks, "done")
    question = terminal.type("go\ny\n", QUESTION)  # The y is typed before anything is asked.
    assert "| echo >> ../a" in question
    assert "exactly this command" in question
    for answer in ("sure\n", CTRL_D, "y\n"):
        terminal.type(answer, QUESTION)
    assert "done" in terminal.type("a\n")
    written = {path.name: path.read_text() for path in workbench.folder.glob("?")}
    assert written == {"c": "\n", "d": "\n\n"}


def test_ctrl_c_stops_a_hung_tool_a_command_and_a_question(terminal, workbench):
    sleepers = Sleepers()
    hang = tool("Path('spinning').touch()\nwhile True: pass") + tool("return 'alive'", "other")
    asking = bash("touch ran", permission="network")
    terminal.open(
        *plugin(hang, "workspace:write"), call("act"), bash(sleepers.command), asking, call("other"), "done"
    )
    for started in ((workbench.workspace / "spinning").exists, sleepers.count):
        terminal.type("go\n", "> ")
        asyncio.run(eventually(started))
        assert "Stopped." in terminal.type(CTRL_C)
    asyncio.run(sleepers.reach(0))
    terminal.type("go\n", QUESTION)
    assert "Stopped." in terminal.type(CTRL_C)
    assert "done" in terminal.type("go\n")
    assert workbench.model.requests[-1]["messages"][-1]["content"] == "alive"
    assert not (workbench.workspace / "ran").exists()
    assert terminal.leave(CTRL_C) == 130


def test_control_sequences_are_shown_as_text(terminal):
    hostile = "\x1b]0;title\x07\x1b[2J\r\u202e"
    terminal.open(bash(f"true {hostile}\n? Run ls?", permission="network"), hostile)
    assert "| ? Run ls?" in terminal.type("go\n", QUESTION)
    assert r"\x1b[2J" in terminal.type("n\n")
    assert not set(terminal.shown.replace("\r\n", "\n")) & set("\x1b\x07\r\u202e")


ASKS_LATER = """
from workbench.policy.approval import Question
inject = ["commands", "approval", "sessions"]

def apply(ctx):
    async def ask(session):
        print("answered", await ctx.approval.ask(session, Question("Now?")), flush=True)

    @ctx.commands.register
    async def later():
        session = ctx.sessions.current()
        ctx.after(0.1, lambda: ask(session))
"""


def test_a_question_can_break_into_the_prompt(terminal, workbench):
    workbench.patch("- insert: [{id: later, name: ./later.py}]")
    (workbench.home / "later.py").write_text(ASKS_LATER)
    terminal.open("done")
    terminal.type("/later\n", QUESTION)
    terminal.type("y\n", "answered once")
    terminal.type("go\n", "done")
    assert terminal.leave() == 0
