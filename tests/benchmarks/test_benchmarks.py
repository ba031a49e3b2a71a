"""The benchmarks still run and still check their work. Nothing here looks at a time."""

import pytest

from tests.benchmarks.__main__ import main
from tests.benchmarks.agents import Workbench
from tests.benchmarks.model import NotDone, Step
from tests.benchmarks.rows import ROWS
from tests.benchmarks.scene import Sizes, mark, note
from tests.sandbox.confinement.scene import require_bubblewrap

TINY = Sizes(
    reads=2,
    commands=2,
    long_session=6,
    window=2,
    deltas=20,
    definitions=2,
    keeps=2,
    wishes=3,
    logged_events=100,
    sessions=5,
    kernel_divisor=500,
)


def test_every_row_does_its_work_at_tiny_sizes(capsys):
    require_bubblewrap()
    status = main(["--rounds", "1"], TINY)
    printed = capsys.readouterr().out
    assert status == 0, printed
    ours = dict(line.removeprefix("| ").split(" | ")[:2] for line in printed.splitlines())
    assert all(ours[figure.title] for row in ROWS.values() for figure in row.figures)


def test_a_run_whose_tool_call_fails_gives_no_figure(tmp_path):
    agent, workspace = Workbench(tmp_path), tmp_path / "empty"
    workspace.mkdir()
    with pytest.raises(NotDone, match="step 1 did not give"):
        agent.run(workspace, [Step(agent.read(note(0)), mark(0))])
