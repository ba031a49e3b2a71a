"""Plugins to load, and a chat to type at while files change under it."""

import json
import subprocess
import threading
from contextlib import contextmanager

import yaml

GREETER = """\
inject = ["commands"]


def apply(ctx):
    ctx.commands.register(lambda: "greeting one", "greet")
"""
HELPED = "import words\n" + GREETER.replace('"greeting one"', "words.TEXT")
GUARD = """\
inject = ["tools"]


def apply(ctx):
    @ctx.tools.guard
    def no_bash(call):
        return "no shell here" if call.name == "bash" else None
"""
PATIENCE = 60


def install(workbench, name, code, folder=None):
    """Write a plugin file, and add its row to the home's patch."""
    path = (folder or workbench.home) / f"{name}.py"
    path.parent.mkdir(exist_ok=True)
    path.write_text(code)
    workbench.patch(f"- insert: [{{id: {name}, name: {path if folder else f'./{name}.py'}}}]")
    return path


def doctor(workbench, *options, env=None):
    return json.loads(workbench("doctor", "--json", *options, env=env).stdout)


def dumped(workbench, *options):
    ran = workbench("--dump-config", *options)
    assert ran.status == 0, ran.stderr
    return {row["id"]: row for row in yaml.safe_load(ran.stdout)}


class Terminal:
    def __init__(self, process):
        self.process = process
        self._unread = ""
        self._arrived = threading.Condition()
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        while character := self.process.stdout.read(1):
            with self._arrived:
                self._unread += character
                self._arrived.notify_all()

    def until(self, text):
        """What was printed since the last call, up to and with `text`."""
        with self._arrived:
            assert self._arrived.wait_for(lambda: text in self._unread, PATIENCE), self._unread
            before, _, self._unread = self._unread.partition(text)
        return before + text

    def type(self, line, until="you> "):
        self.process.stdin.write(f"{line}\n")
        self.process.stdin.flush()
        return self.until(until)


@contextmanager
def started(workbench, *options, until="you> "):
    process = workbench.start(*options, stderr=subprocess.STDOUT)
    try:
        terminal = Terminal(process)
        terminal.until(until)
        yield terminal
        process.stdin.close()
        process.wait(PATIENCE)
    finally:
        process.kill()
        process.wait()
