"""Watch a scripted model write, test and keep a plugin. It needs no key and no network."""

from __future__ import annotations

import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from runtime import CordisError
from sandbox.interpreter import python_command
from workbench.launcher.arguments import Parser
from workbench.launcher.launch import Launch
from workbench.llm.scripted import Line, ScriptedModel, call

NAME = "word-count"
NOTES = "Every wish is confined, tested, reviewed and reversible.\n"
CODE = '''\
"""Count the words in a file."""

from pathlib import Path

from workbench import Context

inject = ["tools"]
permissions = ["workspace:read"]


def apply(ctx: Context) -> None:
    @ctx.tools.register(read_only=True)
    def word_count(path: str) -> int:
        """Count the words in a file."""
        return len(Path(path).read_text().split())
'''
TESTS = """\
async def test_counts_words(bench):
    (bench.workspace / "a.txt").write_text("one two\\nthree")
    assert await bench.call("word_count", path="a.txt") == 3
"""
INTRODUCTION = """\
The model in this demo is scripted: it plays back fixed calls, and repeats what they return.
Every tool, test, process and file is real. It all happens in a scratch home and workspace."""


def last_result(request: dict[str, Any]) -> str:
    results = [message["content"] for message in request["messages"] if message["role"] == "tool"]
    return f"[scripted model] The last tool said: {results[-1]}"


REQUEST = "make yourself a word counter"
INSPECT = call("cordis_inspect")
DEFINE = call("cordis_define", name=NAME, code=CODE, tests=TESTS)
RUN = call("cordis_run", id=NAME)
USE = call("word_count", path="notes.txt")
TEST = call("cordis_test", id=NAME)
KEEP = call("genie_keep", id=NAME)
MAKE: list[Line] = [INSPECT, DEFINE, RUN, USE, TEST, KEEP, last_result]
COUNT: list[Line] = [USE, last_result]


class Demo:
    def __init__(self, launch: Launch, folder: Path, model: ScriptedModel) -> None:
        self._model = model
        self._workspace = folder / "workspace"
        self._workspace.mkdir()
        (self._workspace / "notes.txt").write_text(NOTES)
        ordinary = {key: value for key, value in launch.environ.items() if not key.startswith("WORKBENCH_")}
        self._environ = {**ordinary, **model.environ, "WORKBENCH_HOME": str(folder / "home")}
        self._attended = bool(sys.stdin) and sys.stdin.isatty() and sys.stdout.isatty()

    def play(self) -> None:
        self._heading("1. The agent writes a plugin, tries it, tests it, and asks to keep it")
        self._workbench("run", REQUEST, script=MAKE)
        self._heading("2. The wish is pending, so a new run does not have the tool")
        self._workbench("wish", "list")
        self._count(expect_tool=False)
        self._heading("3. A person reviews it, and it becomes a layer on the base bundle")
        if not self._workbench(
            "wish", "approve", NAME, *([] if self._attended else ["--yes"]), may_fail=self._attended
        ):
            print("\nWithout your yes it never runs, so the demo ends here.")
            return
        self._count(expect_tool=True)
        self._show_layer()
        self._heading("4. Revoking removes the tool, and keeps the source")
        self._workbench("wish", "revoke", NAME)
        self._count(expect_tool=False)
        print('\nThat is the whole life of a wish. Next, with a real model: workbench run "TASK"')

    def _heading(self, text: str) -> None:
        if self._attended:
            print("\nPress Enter to go on.", end="", flush=True)
            sys.stdin.readline()
        print(f"\n{text}\n{'=' * len(text)}")

    def _count(self, *, expect_tool: bool) -> None:
        self._workbench("run", "count the words in notes.txt", script=COUNT)
        if last_result(self._model.requests[-1]).endswith(f": {len(NOTES.split())}") != expect_tool:
            raise CordisError("The demo went wrong: see the output above, and `workbench doctor`.")

    def _show_layer(self) -> None:
        print("\n$ workbench --dump-config")
        dump = self._spawn(["--dump-config"], capture=True).stdout.decode()
        layers, rows = dump.split("\n- ", 1)
        print(f"{layers}\n...\n{rows[rows.index(f'- id: wish-{NAME}') :]}", end="")

    def _workbench(self, *arguments: str, script: list[Line] | None = None, may_fail: bool = False) -> bool:
        print(f"\n$ workbench {shlex.join(arguments)}", flush=True)
        self._model.script.extend(script or [])
        succeeded = self._spawn(list(arguments)).returncode == 0
        if not (succeeded or may_fail):
            raise CordisError("That step failed. `workbench doctor` shows what this machine can confine.")
        return succeeded

    def _spawn(self, arguments: list[str], capture: bool = False) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            python_command("workbench", *arguments),
            cwd=self._workspace,
            env=self._environ,
            stdin=None if self._attended else subprocess.DEVNULL,
            stdout=subprocess.PIPE if capture else None,
            stderr=subprocess.STDOUT,
        )


def main(arguments: list[str], launch: Launch) -> int:
    Parser("workbench demo", __doc__).parse_args(arguments)
    print(INTRODUCTION)
    with tempfile.TemporaryDirectory(prefix="workbench-demo-") as folder, ScriptedModel() as model:
        Demo(launch, Path(folder), model).play()
    return 0
