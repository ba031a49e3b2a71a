"""What the genie_* tools keep, and what they refuse."""

import json

import pytest

from tests.genie.wishes import GUARD, chat, version
from tests.harness import WORD_COUNT, WORD_COUNT_TESTS, define, mounted
from workbench.llm.scripted import call

WHICH = call("which")


def wish(name="w", **arguments):
    return call("genie_wish", name=name, **{**version("one"), **arguments})


def test_keeping_needs_real_passing_tests_and_a_free_plain_name(workbench):
    refusals = {
        "cannot be a name": [wish(name) for name in ("../up", "a/b", "", ".hidden", "a\nb", "x" * 200)],
        "Its tests must pass": [
            wish(tests="async def test_it(bench):\n    assert await bench.call('which') == 2")
        ],
        "also pass without the plugin": [wish(tests="def test_it(bench):\n    assert True")],
        "no tests found": [wish(tests="")],
        "tool-bash already has": [wish(**version("mine", tool="bash"))],
        "no wish w to update": [wish(mode="update")],
    }
    expected = [reason for reason, calls in refusals.items() for _ in calls]
    results = workbench.run([item for calls in refusals.values() for item in calls]).results
    assert [reason for reason, result in zip(expected, results, strict=True) if reason not in result] == []
    assert not (workbench.home / "wishes").exists()


def test_the_tests_run_again_on_exactly_the_source_that_is_kept(workbench):
    results = workbench.run(
        define("words", WORD_COUNT, tests=WORD_COUNT_TESTS),
        call("cordis_test", id="words"),
        call("cordis_define", name="words", edits=[{"old": ".split()", "new": ""}]),
        call("genie_keep", id="words"),
    ).results
    assert results[1].endswith("1 passed")
    assert "Not kept" in results[3]


def test_a_plugin_that_registers_different_things_each_time_is_not_kept(workbench):
    code = version("one")["code"] + "    import os\n    ctx.prompt.section('where', os.getcwd())\n"
    results = workbench.run(
        *mounted("w", code, tests=version("one")["tests"]), call("genie_keep", id="w")
    ).results
    assert "must register the same every time" in results[2]


def test_an_update_waits_while_the_approved_version_runs(workbench):
    workbench.keep("w", **version("one"))
    workbench.approve("w")
    results = workbench.run(wish(**version("two")), wish(**version("two"), mode="update"), WHICH).results
    assert ('Use mode="update"' in results[0], results[2]) == (True, "one")
    assert workbench.states() == {"w": "modified"}
    assert "+    ctx.tools.register(lambda: 'two'" in workbench("wish", "diff", "w").stdout
    workbench.patch("- {id: genie, config: {allow_update: false}}")
    assert "allow_update" in workbench.run(wish(**version("three"), mode="update")).results[0]


def test_a_prototype_can_try_out_the_next_version_of_a_wish(workbench):
    workbench.keep("w", **version("one"))
    workbench.approve("w")
    results = workbench.run(
        *mounted("w", version("two")["code"]), WHICH, call("cordis_stop", id="w"), WHICH
    ).results
    assert ('mode="update"' in results[0], results[2], results[4]) == (True, "two", "one")


def test_an_update_never_overwrites_a_persons_edits(workbench):
    workbench.keep("w", **version("one"))
    source = workbench.home / "wishes/w/plugin.py"
    source.write_text(mine := version("mine")["code"])
    assert "would overwrite" in workbench.run(wish(**version("two"), mode="update")).results[0]
    assert source.read_text() == mine


def test_with_a_person_present_the_wish_replaces_its_prototype_at_once(workbench):
    script = [
        *mounted("w", **version("one")),
        call("genie_keep", id="w"),
        WHICH,
        call("cordis_inspect", what="tools"),
    ]
    ran = chat(workbench, "keep it", "y", script=[*script, "done"])
    assert "== Source" in ran.stdout
    assert "in place of the prototype" in ran.results[2]
    assert (ran.results[3], "which (wish-w)" in ran.results[4]) == ("one", True)


@pytest.mark.parametrize("answer", ["n", "", "sure"])
def test_anything_but_a_yes_leaves_it_pending(workbench, answer):
    chat(workbench, "keep it", answer, script=[wish(), "done"])
    assert workbench.states() == {"w": "pending"}


def test_nothing_that_the_agent_can_do_approves_a_wish(workbench):
    workbench.keep("w", **version("one"))
    approve = f"WORKBENCH_HOME={workbench.home} workbench wish approve w --yes"
    index = workbench.home / "genie/index.json"
    before = index.read_bytes()
    workbench.run(call("bash", command=approve), call("write", path=str(index), content="{}"))
    assert workbench("run", "/wish approve w --yes").status == 1
    assert (index.read_bytes(), workbench.states()) == (before, {"w": "pending"})


def test_the_model_needs_a_yes_to_delete_source_or_to_revoke_a_guard(workbench):
    for name, source in {"w": version("one"), "guard": GUARD}.items():
        workbench.keep(name, **source)
        workbench.approve(name)
    delete, unguard = call("genie_revoke", name="w", delete_source=True), call("genie_revoke", name="guard")
    results = workbench.run(
        delete, unguard, call("genie_revoke", name="w"), WHICH, call("genie_list")
    ).results
    assert ["needs a person's yes" in result for result in results[:3]] == [True, True, False]
    assert "There is no tool" in results[3]
    assert "w [revoked]" in results[4]
    chat(workbench, "go", "y", "y", script=[delete, unguard, "done"])
    assert workbench.states() == {"guard": "revoked"}
    assert not (workbench.home / "wishes/w").exists()


def test_a_lookalike_is_pointed_out(workbench):
    workbench.keep()
    workbench.keep("counter", **version("one"), purpose="Counts words in files.")
    results = workbench.run(define("count-words", WORD_COUNT), call("genie_list")).results
    assert "looks like the wish counter (pending), word-count (pending)" in results[0]
    assert "Looks like: counter" in results[1]
    assert {"name", "state", "path"} <= json.loads(workbench("wish", "list", "--json").stdout)[0].keys()
