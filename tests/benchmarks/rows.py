"""The rows: who takes part in each, what it reports, and the targets."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks import extending, stored, turns, web
from tests.benchmarks.agents import Cordis, Dsh, OldDsh, Pi, Workbench
from tests.benchmarks.model import NotDone

OURS, PI, DSH, OLD_DSH, CORDIS = Workbench.name, Pi.name, Dsh.name, OldDsh.name, Cordis.name
PEERS = (DSH, OLD_DSH, PI)


@dataclass(frozen=True)
class Target:
    """At most `limit`: as a multiple of the best of `peers`, or of our own `figure`, or else outright."""

    limit: float
    peers: tuple[str, ...] = ()
    figure: str | None = None


class Figure:
    def __init__(self, key, title, *targets):
        self.key, self.title, self.targets = key, title, targets


class Row:
    def __init__(self, measure, peers, *figures, most_rounds=None):
        self.measure, self.peers, self.figures, self.most_rounds = measure, peers, figures, most_rounds

    def sample(self, program, scene):
        figures = self.measure(program, scene)
        missing = [figure.key for figure in self.figures if figure.key not in figures]
        if missing and program.name in (OURS, CORDIS):
            raise NotDone(f"it did not report {', '.join(missing)}")
        return figures


def kernel(program, scene):
    if isinstance(program, Cordis):
        _, printed = program.execute([program.command, program.script], program.script.parent)
    else:
        ours = [sys.executable, "-P", Path(__file__).with_name("kernel.py"), str(scene.sizes.kernel_divisor)]
        _, printed = program.execute(ours, scene.folder)
    cases = re.findall(r"^(.+?)((?: +\w+=[\d.]+)+)$", printed, re.MULTILINE)
    return {
        f"{case}: {key}": float(value)
        for case, figures in cases
        for key, value in (figure.split("=") for figure in figures.split())
    }


def _faster(key, title, times):
    return Figure(key, title, Target(1 / times, (CORDIS,)))


ROWS = {
    "one-shot": Row(
        turns.one_shot,
        PEERS,
        Figure("one-shot", "One-shot run, s", Target(0.25, (DSH, OLD_DSH)), Target(0.75, (PI,))),
    ),
    "memory": Row(
        turns.memory,
        PEERS,
        Figure("largest process", "Peak memory, largest process, MiB", Target(0.5, (PI,))),
        Figure("whole tree", "Peak memory, whole tree, MiB", Target(0.5, (PI,))),
        most_rounds=3,
    ),
    "read": Row(turns.read, PEERS, Figure("read", "File-read step, ms", Target(0.5, (PI,)))),
    "long-session": Row(
        turns.long_session,
        (),
        Figure("early step", "Step 20, ms"),
        Figure("late step", "Step 2,000, ms", Target(2, figure="early step")),
        Figure("late step, sent", "Step 2,000 with sending its bytes, ms"),
        most_rounds=3,
    ),
    "shell": Row(
        turns.shell,
        PEERS,
        Figure("bubblewrap", "Shell step, ours on bubblewrap, ms", Target(0.75, (PI,))),
        Figure("landlock", "Shell step, ours on Landlock, ms", Target(0.75, (PI,))),
        Figure("bubblewrap, first", "First shell step, ours on bubblewrap, ms"),
        Figure("landlock, first", "First shell step, ours on Landlock, ms"),
    ),
    "deltas": Row(turns.deltas, PEERS, Figure("deltas", "50,000 deltas, s", Target(0.5, PEERS))),
    "request": Row(
        turns.request,
        PEERS,
        Figure("request", "First request, KB", Target(9)),
        Figure("minimal request", "First request, `minimal`, KB", Target(2.7)),
        most_rounds=1,
    ),
    "inspect": Row(
        extending.inspect, (OLD_DSH,), Figure("inspect", "Inspect output, KB", Target(8)), most_rounds=1
    ),
    "define": Row(
        extending.define,
        (OLD_DSH,),
        Figure("define, cold", "Define → callable, cold, ms"),
        Figure("define, warm", "Define → callable, warm, ms", Target(0.5, (OLD_DSH,))),
    ),
    "keep": Row(
        extending.keep,
        (),
        Figure("keep, cold", "Keep → live with tests, cold, ms", Target(0.5, (DSH,))),
        Figure("keep, warm", "Keep → live with tests, warm, ms", Target(0.5, (DSH,))),
    ),
    "wishes": Row(
        extending.Wishes(),
        (),
        Figure("no wishes", "One-shot run, no wishes, s"),
        Figure("many wishes", "One-shot run, 200 wishes, s", Target(1.25, figure="no wishes")),
        Figure("request growth", "First-request growth, 200 wishes, KB", Target(5)),
    ),
    "resume": Row(
        stored.resume,
        (),
        Figure("parse", "Parse the JSON of 100,000 events, ms"),
        Figure("resume", "Resume 100,000 events, ms", Target(3, figure="parse")),
        most_rounds=3,
    ),
    "list": Row(
        stored.listing,
        (),
        Figure("list", "List 5,000 sessions, ms"),
        Figure("list, read", "Read of each 64 KB session to list it, KB", Target(1)),
        most_rounds=1,
    ),
    "web": Row(
        web.Web(),
        (DSH,),
        Figure("web ready", "Web server answers, s", Target(0.5, (DSH,))),
        Figure("web idle", "Web server's idle memory, whole tree, MiB", Target(0.4, (DSH,))),
    ),
    "kernel": Row(
        kernel,
        (CORDIS,),
        _faster("mount+dispose, one shared event: mount_ms", "Mount 10,000 plugins, one event, ms", 3),
        _faster("mount+dispose, one shared event: dispose_ms", "Dispose 10,000 plugins, one event, ms", 3),
        _faster("mount+dispose, an event each: mount_ms", "Mount 10,000 plugins, an event each, ms", 3),
        _faster("mount+dispose, an event each: dispose_ms", "Dispose 10,000 plugins, an event each, ms", 3),
        _faster("emit: us", "Emit to 10 listeners, µs", 5),
        _faster("waterfall: us", "Waterfall through 10, µs", 2),
        _faster("service access: us", "Service access, µs", 10),
        _faster("restart cascade: ms", "Restart 1,000 dependents, ms", 3),
        most_rounds=1,  # Each side already takes the best of five tries.
    ),
}
