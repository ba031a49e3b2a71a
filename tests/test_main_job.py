"""The whole life of a wish, through the installed command."""

import pytest
import yaml

from tests.harness import WORD_COUNT, WORD_COUNT_TESTS, define
from workbench.llm.scripted import call

SHADOWS = [
    "runtime/__init__.py",
    "sandbox/__init__.py",
    "workbench/__init__.py",
    "yaml.py",
    "pytest.py",
    "json.py",
]


@pytest.mark.parametrize("shadows", [[], SHADOWS], ids=["plain workspace", "workspace with our module names"])
def test_the_agent_makes_a_word_counter_and_a_person_keeps_and_revokes_it(workbench, shadows):
    for name in shadows:
        (workbench.workspace / name).parent.mkdir(exist_ok=True)
        (workbench.workspace / name).write_text("raise SystemExit('imported from the workspace')")
    (workbench.workspace / "notes.txt").write_text("one two three")
    count = call("word_count", path="notes.txt")

    made = workbench.run(
        call("cordis_inspect"),
        define("word-count", WORD_COUNT, tests=WORD_COUNT_TESTS),
        call("cordis_run", id="dyn-1"),
        count,
        call("cordis_test", id="dyn-1"),
        call("genie_keep", id="dyn-1"),
        call("bash", command="wc -w < notes.txt"),
    )
    assert made.results[3] == made.results[6] == "3"
    assert made.results[4].endswith("1 passed")
    assert workbench.states() == {"word-count": "pending"}
    assert "There is no tool 'word_count'" in workbench.run(count).results[0]

    declined = workbench("wish", "approve", "word-count", stdin="n\n")
    assert (declined.status, workbench.states()) == (1, {"word-count": "pending"})
    approved = workbench("wish", "approve", "word-count", stdin="y\n")
    for shown in ("len(Path(path).read_text().split())", "workspace:read", "1 passed", "[y/N]"):
        assert shown in approved.stdout
    used = workbench.run(count)
    assert ("word_count" in used.tools, used.results) == (True, ["3"])
    layers = list(dict.fromkeys(row["layer"] for row in yaml.safe_load(workbench("--dump-config").stdout)))
    assert layers == ["bundle base", "bundle chat", "wish word-count"]

    assert workbench("wish", "revoke", "word-count").status == 0
    assert "word_count" not in workbench.run().tools
    assert (workbench.home / "wishes/word-count/plugin.py").read_text() == WORD_COUNT


def test_the_demo_runs_by_itself_and_leaves_the_users_home_alone(workbench):
    ran = workbench("demo", env={"WORKBENCH_MODEL": None, "WORKBENCH_BASE_URL": None})
    assert ran.status == 0, ran.stdout + ran.stderr
    for shown in (
        "scripted",
        "pending",
        "The last tool said: 8",
        "- id: wish-word-count",
        "Revoked word-count",
    ):
        assert shown in ran.stdout
    assert not workbench.home.exists()
    assert not any(workbench.workspace.iterdir())
