"""A wish's life after it is kept, through the installed command."""

import json
import time

import pytest
import yaml

from tests.genie.wishes import GUARD, chat, version
from workbench.llm.scripted import call

WHICH = call("which")


@pytest.fixture
def folder(workbench):
    workbench.keep("w", **version("one"))
    workbench.approve("w")
    return workbench.home / "wishes/w"


def running(workbench):
    return workbench.run(WHICH).results[0]


def test_an_edit_runs_only_once_approved_and_can_be_rolled_back(workbench, folder):
    (folder / "plugin.py").write_text(
        "from words import ANSWER\n" + version("X")["code"].replace("'X'", "ANSWER")
    )
    (folder / "words.py").write_text("ANSWER = 'two'")
    assert (workbench.states(), running(workbench)) == ({"w": "modified"}, "one")
    workbench.approve("w")
    (folder / "words.py").write_text("ANSWER = 'owt'")
    assert running(workbench) == "two"
    assert workbench("wish", "reject", "w").status == 0
    assert (workbench.states(), (folder / "words.py").read_text()) == ({"w": "active"}, "ANSWER = 'two'")
    assert workbench("wish", "rollback", "w").status == 0
    assert (workbench.states(), running(workbench)) == ({"w": "active"}, "one")
    assert "no earlier approved version" in workbench("wish", "rollback", "w").stderr


def test_a_revoked_wish_keeps_its_row_and_can_be_restored(workbench, folder):
    assert "Revoked w" in chat(workbench, "/wish revoke w").stdout
    assert yaml.safe_load(workbench("--dump-config").stdout)[-1]["disabled"] is True
    assert workbench("wish", "restore", "w").status == 0
    assert running(workbench) == "one"


def test_restore_never_runs_what_was_not_approved(workbench):
    workbench.keep("w", **version("one"))
    workbench("wish", "reject", "w")
    assert "never approved" in workbench("wish", "restore", "w").stderr
    assert workbench.states() == {"w": "revoked"}


def test_an_approval_names_what_was_shown(workbench):
    workbench.keep("w", **version("one"))
    [listed] = json.loads(workbench("wish", "list", "--json").stdout)
    process = workbench.start("wish", "approve", "w")
    while process.stdout.read(1) != "?":
        assert process.poll() is None
    (workbench.home / "wishes/w/plugin.py").write_text(version("swapped")["code"])
    _, stderr = process.communicate("y\n", timeout=60)
    assert (process.returncode, "changed after they were shown" in stderr) == (1, True)
    assert workbench("wish", "approve", "w", "--yes", "--hash", listed["hash"]).status == 1
    assert "add --yes" in workbench("wish", "approve", "w").stderr
    assert workbench.states() == {"w": "pending"}


def test_a_tampered_snapshot_does_not_run(workbench, folder):
    [snapshot] = (workbench.home / "genie/versions").iterdir()
    snapshot.write_text(snapshot.read_text().replace("'one'", "'bad'"))
    assert "was changed" in running(workbench)
    assert workbench.states() == {"w": "quarantined"}


def test_a_change_reaches_a_workbench_that_is_running(workbench):
    workbench.keep("w", **version("one"))

    def after(*arguments):
        def reply(request):
            assert workbench.start("wish", *arguments).wait(60) == 0
            return WHICH

        return reply

    results = workbench.run(WHICH, after("approve", "w", "--yes"), after("revoke", "w")).results
    assert ["There is no tool" in results[0], results[1], "There is no tool" in results[2]] == [
        True,
        "one",
        True,
    ]


def test_a_grant_can_be_for_one_workspace(workbench):
    workbench.keep("w", **version("one"))
    workbench.approve("w", "--here")
    assert running(workbench) == "one"
    workbench.workspace = workbench.user_home
    assert "There is no tool" in running(workbench)


def test_config_comes_from_the_users_patch(workbench):
    code = """
        from pydantic import BaseModel
        inject = ["tools"]
        class Config(BaseModel):
            answer: str = "default"
        def apply(ctx, config):
            ctx.tools.register(lambda: config.answer, "which")
    """
    workbench.keep("w", code, version("")["tests"])
    workbench.approve("w")
    workbench.patch("- {id: wish-w, config: {anser: mine}}")
    assert "cordis.patch.yml:1" in (typo := workbench.run()).stderr
    assert ("Did you mean 'answer'?" in typo.stderr, workbench.states()) == (True, {"w": "active"})
    workbench.patch("- {id: wish-w, config: {answer: mine}}")
    assert running(workbench) == "mine"
    workbench("wish", "revoke", "w", "--delete-source")
    assert "there is no row 'wish-w' now" in workbench.run().stderr


@pytest.mark.parametrize(
    ("entry", "refusal"),
    [
        ("- {id: invariant, disabled: true}", "holds only its own row"),
        ("      config: {key: !env DEEPSEEK_API_KEY }", 'needs the permission "env:DEEPSEEK_API_KEY"'),
    ],
)
def test_a_confined_wishs_layer_reaches_no_further_than_it_does(workbench, folder, entry, refusal):
    with open(folder / "cordis.patch.yml", "a") as patch:
        patch.write(entry)
    assert refusal in workbench("wish", "approve", "w", "--yes").stderr


def test_a_broken_guard_is_quarantined_and_a_person_stands_in_for_it(workbench, folder):
    workbench.keep("guard", **GUARD)
    workbench.approve("guard")
    echo = call("bash", command="echo ran")
    assert "no rm" in workbench.run(call("bash", command="rm a")).results[0]
    (breaker := workbench.workspace / "break-the-guard").write_text("x")
    assert "the guard broke" in workbench.run(echo).results[0]
    assert workbench.states() == {"guard": "quarantined", "w": "active"}

    ran = workbench.run(echo, call("read", path=breaker.name), call("genie_list", name="guard"))
    assert ("needs a person's yes" in ran.results[0], ran.results[1]) == (True, "x")
    assert 'File "plugin.py", line 8' in ran.results[2]
    assert "guard is quarantined" in ran.stderr
    assert chat(workbench, "go", "y", script=[echo, "done"]).results == ["ran"]
    breaker.unlink()
    workbench("wish", "restore", "guard")
    assert workbench.run(echo).results == ["ran"]


def test_a_wish_that_keeps_crashing_is_quarantined(workbench):
    code = version("one")["code"] + "    import os\n    ctx.tools.register(lambda: os._exit(3), 'crash')\n"
    workbench.keep("w", code, version("one")["tests"])
    workbench.approve("w")
    results = workbench.run(call("crash"), WHICH, *[call("crash")] * 4).results
    assert ("exited with status 3" in results[0], results[1]) == (True, "one")
    assert workbench.states() == {"w": "quarantined"}


def test_safe_mode_loads_no_wish_and_names_the_absent_guards(workbench):
    workbench.keep("guard", **GUARD)
    workbench.approve("guard")
    ran = workbench.run(call("bash", command="rm -f a; echo ran"), options=["--safe-mode"])
    assert (ran.results, "absent: guard" in ran.stderr) == (["ran"], True)
    (workbench.home / "genie/index.json").write_text("{torn")
    assert "cannot be read" in workbench("run", "go").stderr
    workbench.run(options=["--safe-mode"])


HOST = """
import os, time
from workbench import TurnResult
inject = ["tools", "launch"]
permissions = ["host"]

def apply(ctx):
    if (ctx.launch.workspace / "die").exists():
        os._exit(9)
    if (ctx.launch.workspace / "hang").exists():
        (ctx.launch.workspace / "hanging").touch()
        time.sleep(600)
    ctx.tools.register(lambda: os.getpid(), "which")
"""


@pytest.mark.parametrize("how", ["die", "hang"])
def test_a_host_wish_that_stopped_the_last_start_is_set_aside(workbench, model, how):
    workbench.keep("w", HOST, version("")["tests"])
    assert "unconfined" in workbench.approve("w").stdout
    assert running(workbench).isdigit()
    (workbench.workspace / how).touch()
    process = workbench.start("run", "go")
    while process.poll() is None and not (workbench.workspace / "hanging").exists():
        time.sleep(0.02)
    process.kill()
    process.communicate()
    ran = workbench.run(call("bash", command="echo it guarded nothing"))
    assert ("last start" in ran.stderr, ran.results) == (True, ["it guarded nothing"])
    assert workbench.states() == {"w": "quarantined"}


def test_a_host_wish_can_replace_the_loop(workbench):
    code = """
        from workbench import TurnResult
        permissions = ["host"]
        class Echo:
            async def turn(self, session, text):
                return TurnResult(text.upper())
        def apply(ctx):
            if ctx.get("loop") is None:
                ctx.provide("loop", Echo())
            ctx.tools.register(lambda: 1, "which")
    """
    workbench.keep("w", code, version("")["tests"])
    with open(workbench.home / "wishes/w/cordis.patch.yml", "a") as patch:
        patch.write("- {id: loop, disabled: true}")
    workbench.approve("w")
    assert workbench("run", "go").stdout == "GO\n"
    workbench("wish", "revoke", "w")
    workbench.run()


def test_a_wish_cannot_write_in_a_read_only_session(workbench):
    code = (
        version("")["code"].replace("''", "open('made', 'w').write('x')")
        + "permissions = ['workspace:write']"
    )
    workbench.keep("w", code, version("")["tests"])
    workbench.approve("w")
    assert workbench.run(WHICH, options=["--permission", "read-only"]).results[0].startswith("Error")
    assert not (workbench.workspace / "made").exists()
    assert running(workbench) == "1"
