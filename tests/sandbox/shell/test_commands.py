import asyncio
import re

import pytest

from sandbox.confinement.policy import SandboxError
from sandbox.shell.output import MAX_SPILL_BYTES
from tests.sandbox.confinement.scene import PATIENCE, Sleepers, eventually


async def test_a_command_gives_its_status_and_interleaved_output(scene):
    done = await scene.run("pwd; echo two >&2; echo three > /dev/stdout; cat; exit 3")
    assert (done.exit_code, done.output) == (3, f"{scene.workspace}\ntwo\nthree\n")
    assert (await scene.run("kill -TERM $$")).exit_code == 143
    assert await scene.output("yes | head -1") == "y"


async def test_odd_commands_and_output_are_survived(bare_scene):
    assert await bare_scene.output(f"cat <<'END' | wc -c\n{'$x' * 150_000}\nEND") == "300001"
    assert await bare_scene.output(r"printf 'a\377b'") == "a\ufffdb"
    assert "null byte" in (await bare_scene.run("echo \0")).output
    assert await bare_scene.output("echo \ud800") == "?"


async def test_a_command_holds_no_descriptor_but_its_stdio(scene):
    assert await scene.output("for n in $(seq 3 30); do test -e /dev/fd/$n && echo $n; done; true") == ""


async def test_a_background_process_outlives_its_command_and_may_keep_printing(scene):
    chatter = "until test -e go; do sleep 0.01; done; head -c 1000000 /dev/zero && touch finished"
    assert await scene.output(f"({chatter}) & echo hi") == "hi"
    await scene.output("touch go")
    await eventually((scene.workspace / "finished").exists)


async def test_a_timeout_ends_the_whole_tree_and_only_that_tree(scene):
    earlier, doomed = Sleepers(), Sleepers()
    await scene.output(f"{earlier.command} &")
    script = f"trap '' TERM; (setsid {doomed.command} &); echo started; {doomed.command}"
    done = await scene.shell.run(script, 0.5)
    assert (done.exit_code, done.output) == (None, "started\n")
    assert (doomed.count(), earlier.count()) == (0, 1)


async def test_cancelling_ends_the_whole_tree(scene):
    sleepers = Sleepers()
    task = asyncio.create_task(scene.run(f"(setsid {sleepers.command} &); {sleepers.command}"))
    await sleepers.reach(2)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert sleepers.count() == 0
    assert await scene.output("echo next") == "next"


async def test_commands_run_concurrently(scene):
    meet = "touch {0}.here; until test $(ls *.here | wc -l) = 6; do sleep 0.01; done; echo {0}"
    assert await asyncio.gather(*(scene.output(meet.format(n)) for n in range(6))) == list("012345")


async def test_long_output_keeps_head_and_tail_and_names_a_spill_file(scene):
    output = await scene.output("seq 100000")
    assert output.startswith("1\n2\n") and output.endswith("\n100000") and len(output) < 31_000
    spill = re.search(r"the whole output is in (\S+)]", output)[1]
    assert await scene.output(f"seq 100000 | cmp - {spill}") == ""
    assert (await scene.shell.read(spill, 0, 4))[0] == b"1\n2\n"


async def test_the_spill_file_is_capped(bare_scene):
    output = await bare_scene.output("head -c 100000000 /dev/zero | tr '\\0' x")
    assert len(output) < 31_000
    assert (await bare_scene.shell.read(re.search(r"are in (\S+)]", output)[1], 0, 1))[1] == MAX_SPILL_BYTES


async def test_a_command_that_kills_its_supervisor_is_ended_and_the_shell_recovers(scene):
    sleepers = Sleepers()
    done = await scene.run(f"kill -9 $PPID; {sleepers.command}")
    assert done.exit_code == 137 and "restarted" in done.notices[0]
    assert sleepers.count() == 0
    assert await scene.output("echo back") == "back"


async def test_an_idle_runner_that_died_is_replaced_without_running_anything_twice(scene):
    pause = "sleep 0.1; echo $PPID"
    first, second = await asyncio.gather(scene.output(pause), scene.output(pause))
    await scene.output(f"if test $PPID = {first}; then kill -9 {second}; else kill -9 {first}; fi")
    await asyncio.gather(*(scene.output("echo once >> log; sleep 0.05") for _ in range(2)))
    assert (scene.workspace / "log").read_text() == "once\nonce\n"


async def test_closing_ends_running_and_background_commands(scene):
    sleepers = Sleepers()
    await scene.output(f"(setsid {sleepers.command} &)")
    running = asyncio.create_task(scene.run(sleepers.command))
    await sleepers.reach(2)
    await scene.shell.close()
    assert sleepers.count() == 0
    for call in (running, scene.shell.run("true", PATIENCE)):
        with pytest.raises(SandboxError, match="closed"):
            await call
