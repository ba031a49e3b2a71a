"""The store under random histories, kills, full disks, other processes, and many wishes."""

import asyncio
import errno
import json
import multiprocessing
import os
import random
from contextlib import suppress
from dataclasses import replace
from itertools import count

import pytest

from genie import lifecycle
from genie.examine import examine
from genie.files import hash_of
from genie.index import Grant
from genie.package import packaging
from genie.store import Store
from runtime import CordisError
from tests.genie.wishes import version
from tests.harness import descendants
from workbench import ToolCall
from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch

FORK = multiprocessing.get_context("fork")
WRITES = ("replace", "rename", "fsync", "unlink", "rmdir")


def files(answer, name="w", tool="which"):
    source = version(answer, tool)
    return {"plugin.py": source["code"], "test_plugin.py": source["tests"], **packaging(name, "Answers.")}


def grant(digest):
    return Grant(digest, 0.0, None, "", ["tools"], [], None)


def interrupted(action, at, how):
    """Runs `action` in a child that is killed, or finds the disk full, at its write number `at`."""

    def child():
        writes = count()

        def failing(real):
            def write(*args, **kwargs):
                if next(writes) == at:
                    if how == "kill":
                        os._exit(1)
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*args, **kwargs)

            return write

        for name in WRITES:
            setattr(os, name, failing(getattr(os, name)))
        with suppress(CordisError):
            action()
        os._exit(0 if next(writes) <= at else 1)

    process = FORK.Process(target=child)
    process.start()
    process.join()
    return process.exitcode != 0


@pytest.mark.parametrize("how", ["kill", "full disk"])
def test_an_update_that_is_interrupted_anywhere_loses_nothing(tmp_path, how):
    for at in count():
        store = Store(tmp_path / str(at))
        lifecycle.propose(store, "w", files("one"), "create")
        lifecycle.approve(store, "w", grant(hash_of(files("one"))))
        (store.wishes / "w/NOTES").write_text("mine")
        was_cut = interrupted(
            lambda store=store: lifecycle.propose(store, "w", files("two"), "update"), at, how
        )
        [wish] = store.all()
        assert wish.files in (files("one"), files("two"))
        assert store.snapshot(wish.entry.approved) == files("one")
        assert (wish.path / "NOTES").read_text() == "mine"
        lifecycle.propose(store, "w", files("three"), "update")
        if not was_cut:
            break
    assert at > 10


def test_processes_that_change_the_store_at_once_lose_nothing(tmp_path):
    def work(number):
        store = Store(tmp_path)
        for name in (f"w{number}-{n}" for n in range(8)):
            lifecycle.propose(store, name, files(name), "create")
            lifecycle.approve(store, name, grant(hash_of(files(name))))
        lifecycle.revoke(store, f"w{number}-0")

    processes = [FORK.Process(target=work, args=[number]) for number in range(4)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    states = [wish.state for wish in Store(tmp_path).all()]
    assert (states.count("active"), states.count("revoked"), len(states)) == (28, 4, 32)


def test_a_store_from_a_newer_workbench_is_refused(tmp_path):
    (tmp_path / "genie").mkdir()
    (tmp_path / "genie/index.json").write_text('{"version": 99, "wishes": {}}')
    with pytest.raises(CordisError, match="newer workbench"):
        Store(tmp_path).all()


@pytest.mark.parametrize("seed", range(3))
async def test_only_approved_bytes_ever_run(workbench, seed):
    choose, store, approved = random.Random(seed), Store(workbench.home), set()
    source = store.wishes / "w/plugin.py"

    def approve():
        lifecycle.approve(store, "w", grant(store.get("w").hash))

    async with booted(Launch(workbench.workspace, workbench.home, workbench.environ)) as root:
        session, ran = root.sessions.create(), set()
        for step in range(80):
            mode = "update" if store.find("w") else "create"
            edited = version(f"edit {step}")["code"]
            actions = {
                "keep": lambda: lifecycle.propose(store, "w", files(f"keep {step}"), mode),  # noqa: B023
                "edit": lambda: source.exists() and source.write_text(edited),  # noqa: B023
                "approve": approve,
                "reject": lambda: lifecycle.reject(store, "w"),
                "rollback": lambda: lifecycle.roll_back(store, "w"),
                "revoke": lambda: lifecycle.revoke(store, "w", delete_source=choose.random() < 0.3),
                "restore": lambda: lifecycle.restore(store, "w"),
            }
            name = choose.choices(list(actions), [3, 2, 4, 1, 1, 1, 1])[0]
            if name == "approve" and source.exists():
                approved.add(source.read_text())
            if choose.random() < 0.3:
                interrupted(actions[name], choose.randrange(12), "kill")
            else:
                with suppress(CordisError):
                    actions[name]()
            outcome = await root.tools.execute(session, ToolCall("which", {}, "id", session.id))
            wish = store.find("w")
            in_force = wish and wish.entry.in_force
            assert outcome.is_error == (not in_force), outcome.content
            if in_force:
                ran.add(code := version(outcome.content)["code"])
                assert code in approved
                assert code == store.snapshot(in_force.hash)["plugin.py"]
    assert len(ran) >= 3


async def test_200_wishes_start_no_process_and_add_little_to_the_request(workbench, model):
    await asyncio.to_thread(workbench.run)
    store, launch = Store(workbench.home), Launch(workbench.workspace, workbench.home, workbench.environ)
    async with booted(launch) as root:
        template = (await examine(root, "w", files("answer"))).grant()
    with store.changing() as index:
        for number in range(200):
            name, tool = f"w{number}", f"tool_number_{number}"
            digest = store.keep_snapshot(store.look_at(name, index), files(name, name, tool))
            record = json.loads(json.dumps(template.record).replace("which", tool))
            index[name].grants, index[name].approved = [replace(template, hash=digest, record=record)], digest

    await asyncio.to_thread(workbench.run)
    assert len(model.received[1].body) - len(model.received[0].body) <= 5_000
    before = descendants(os.getpid())
    async with booted(launch) as root:
        assert descendants(os.getpid()) <= before
        session = root.sessions.create()
        assert (
            await root.tools.execute(session, ToolCall("tool_number_199", {}, "id", session.id))
        ).content == "w199"
