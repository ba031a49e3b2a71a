"""What the tests of stored sessions share."""

import json
import time


def logs(workbench):
    """The oldest first."""
    return sorted(workbench.home.glob("sessions/*.jsonl"), key=lambda path: path.stat().st_mtime_ns)


def last_id(workbench):
    return logs(workbench)[-1].stem


def say(workbench, text, *script, options=()):
    """One completed turn. The text goes through stdin, which takes any character."""
    ran = workbench("run", *options, "-", stdin=text, script=script or ["done"])
    assert ran.status == 0, ran.stderr
    return ran


def events(path):
    """Those that are written whole."""
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]]


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)
