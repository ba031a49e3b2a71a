"""The rows about stored sessions. The timed part runs in a fresh process, which is this file."""

import asyncio
import gc
import json
import os
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch
from workbench.sessions.shelf import Shelf

SESSION_BYTES = 64_000


def resume(agent, scene):
    """A real session's steps, over and over."""
    from tests.benchmarks.turns import reads

    agent.run(scene.workspace, reads(agent, 2))
    events, shelf = _last_log(agent), _shelf(scene)
    starts = [index for index, event in enumerate(events) if event["type"] == "step/start"]
    step = events[starts[1] : starts[2]]
    steps = islice(cycle(step), scene.sizes.logged_events // len(step) * len(step))
    long = [*events[: starts[1]], *steps, *events[starts[2] :]]
    lines = (json.dumps({**event, "seq": seq}) + "\n" for seq, event in enumerate(long))
    shelf.path("long").write_text("".join(lines))
    return _timed(agent, scene, "resume", shelf, len(long))


def listing(agent, scene):
    start, shelf = json.dumps(_last_log(agent)[0]) + "\n", _shelf(scene)
    for number in range(scene.sizes.sessions):
        shelf.path(str(number)).write_text(start)
        os.truncate(shelf.path(str(number)), SESSION_BYTES)
        shelf.note(str(number), title=f"Session {number}")
    return _timed(agent, scene, "list", shelf, scene.sizes.sessions)


def _last_log(agent):
    return [json.loads(line) for line in Path(Shelf(agent.home).listings()[0].path).read_bytes().splitlines()]


def _shelf(scene):
    shelf = Shelf(Path(tempfile.mkdtemp(dir=scene.folder)))
    shelf.folder.mkdir()
    return shelf


def _timed(agent, scene, what, shelf, count):
    command = [sys.executable, "-P", __file__, what, shelf.folder.parent, str(count)]
    return json.loads(agent.execute(command, scene.workspace)[1])


async def _time_resume(home, count):
    """Both are timed with the collector set as it is for a running app."""
    async with booted(Launch(Path.cwd(), home, os.environ)) as ctx:
        gc.freeze()
        gc.set_threshold(100_000)
        start = time.perf_counter()
        with Shelf(home).path("long").open() as file:
            parsed = [json.loads(line) for line in file]
        parse = time.perf_counter() - start
        assert len(parsed) == count
        del parsed
        start = time.perf_counter()
        session = await ctx.sessions.resume("long")
        resumed = time.perf_counter() - start
        assert len(session.events) > count and len(session.history.messages) > count // 10
        await ctx.sessions.close(session)
    return {"parse": parse * 1000, "resume": resumed * 1000}


def _time_list(home, count):
    before, start = _bytes_read(), time.perf_counter()
    listings = Shelf(home).listings()
    seconds = time.perf_counter() - start
    assert len(listings) == count and all(item.title and item.workspace for item in listings)
    return {"list": seconds * 1000, "list, read": (_bytes_read() - before) / count / 1000}


def _bytes_read():
    return int(Path("/proc/self/io").read_text().split()[1])


if __name__ == "__main__":
    arguments = Path(sys.argv[2]), int(sys.argv[3])
    figures = asyncio.run(_time_resume(*arguments)) if sys.argv[1] == "resume" else _time_list(*arguments)
    print(json.dumps(figures))
