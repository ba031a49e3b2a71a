"""Drives the installed `workbench` command in a scratch home and workspace, against a scripted model."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

from workbench.llm.scripted import call

COMMAND = str(Path(sys.executable).with_name("workbench"))

WORD_COUNT = '''\
"""Count the words in a file."""
from pathlib import Path

inject = ["tools"]
permissions = ["workspace:read"]


def apply(ctx):
    @ctx.tools.register
    def word_count(path: str) -> int:
        """Count the words in a file."""
        return len(Path(path).read_text().split())
'''
WORD_COUNT_TESTS = """\
async def test_counts_words(bench):
    (bench.workspace / "a.txt").write_text("one two")
    assert await bench.call("word_count", path="a.txt") == 2
"""


def define(name, code, **more):
    return call("cordis_define", name=name, code=dedent(code), **more)


def mounted(name, code, **more):
    """The two replies that define and run a prototype."""
    return [define(name, code, **more), call("cordis_run", id=name)]


def descendants(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return {*children, *(below for child in children for below in descendants(child))}


@dataclass
class Ran:
    status: int
    stdout: str
    stderr: str
    requests: list

    @property
    def results(self):
        """What the model was told for each of its calls, in order."""
        return [message["content"] for message in self.requests[-1]["messages"] if message["role"] == "tool"]

    @property
    def tools(self):
        """The names in the first request's fixed list."""
        return [tool["function"]["name"] for tool in self.requests[0]["tools"]]


class Workbench:
    def __init__(self, folder, model):
        self.folder, self.model = folder, model
        self.workspace, self.home, self.user_home = folder / "workspace", folder / "home", folder / "user"
        self.workspace.mkdir()
        self.user_home.mkdir()
        self.environ = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.user_home),
            "LANG": "C.UTF-8",
            "WORKBENCH_HOME": str(self.home),
            **model.environ,
        }

    def __call__(self, *arguments, script=(), stdin="", env=None, timeout=120):
        """Run the command. A variable set to None in `env` is removed."""
        before = len(self.model.received)
        self.model.script.clear()
        self.model.script.extend(script)
        process = self.start(*arguments, env=env)
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        finally:
            process.kill()
        assert "Traceback (most recent call last)" not in stderr, stderr
        return Ran(process.returncode, stdout, stderr, self.model.requests[before:])

    def start(self, *arguments, env=None, **options):
        environ = {
            name: value for name, value in {**self.environ, **(env or {})}.items() if value is not None
        }
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [COMMAND, *map(str, arguments)]
        return subprocess.Popen(command, cwd=self.workspace, env=environ, text=True, **{**pipes, **options})

    def run(self, *script, options=(), env=None):
        """One headless turn in which the model makes these calls and then answers. It must complete."""
        ran = self("run", *options, "go", script=[*script, "done"], env=env)
        assert (ran.status, ran.stdout) == (0, "done\n"), ran.stderr
        return ran

    def patch(self, text):
        """Append to the home's patch file."""
        self.home.mkdir(exist_ok=True)
        with open(self.home / "cordis.patch.yml", "a") as file:
            file.write(dedent(text) + "\n")

    def keep(self, name="word-count", code=WORD_COUNT, tests=WORD_COUNT_TESTS, **more):
        result = self.run(
            call("genie_wish", name=name, code=dedent(code), tests=dedent(tests), **more)
        ).results[0]
        assert result.startswith("Kept"), result

    def approve(self, name="word-count", *options):
        ran = self("wish", "approve", name, "--yes", *options)
        assert ran.status == 0, ran.stderr
        return ran

    def states(self):
        return {wish["name"]: wish["state"] for wish in json.loads(self("wish", "list", "--json").stdout)}

    def log(self):
        """The events of the session that was written last."""
        path = max(self.home.glob("sessions/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)
        return [json.loads(line) for line in path.read_text().splitlines()]
