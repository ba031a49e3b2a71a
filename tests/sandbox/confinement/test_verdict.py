import sys
from dataclasses import replace

import pytest

from sandbox.confinement.policy import SandboxError


def fake_bwrap(folder, script):
    folder.mkdir(exist_ok=True)
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)
    return str(folder)


async def test_the_verdict_names_the_back_end_and_its_gaps(scene):
    verdict = await scene.confinement.verdict()
    assert (verdict.backend, verdict.blockers) == (scene.options["backend"], ())
    assert verdict.level == ("full" if scene.has_mounts else "partial")
    assert {"The network is closed.", "Other processes cannot be signalled."} <= set(verdict.held)
    assert any("Modes and times" in gap for gap in verdict.gaps) != scene.has_mounts


@pytest.mark.parametrize(
    ("abi", "level", "cause"), [(0, "none", "can be written"), (2, "partial", "emptied")]
)
async def test_the_probe_finds_what_an_old_kernel_cannot_hold(bare_scene, abi, level, cause):
    verdict = await bare_scene.on(f"landlock-abi{abi}").confinement.verdict()
    assert verdict.level == level
    assert cause in verdict.blockers[0] and "install bubblewrap" in verdict.blockers[0]
    assert await bare_scene.fails(f"echo > /dev/tcp/127.0.0.1/{bare_scene.tcp_port()}")


@pytest.mark.parametrize("kind", ["hidden", "protected"])
async def test_only_landlock_is_blocked_by_our_files_inside_the_workspace(scene, kind):
    scene.amend(**{kind: (scene.workspace / "ours",)})
    blockers = (await scene.confinement.verdict()).blockers
    assert blockers == () if scene.has_mounts else str(scene.workspace / "ours") in blockers[0]
    assert (await scene.confinement.verdict(replace(scene.policy, writable=False))).blockers == ()
    await scene.output("touch made")


async def test_a_workspace_inside_the_home_is_a_blocker_but_opens_no_more_of_it(scene):
    (scene.workbench_home / "wishes").mkdir()
    scene.amend(workspace=scene.workbench_home / "wishes")
    assert "Work in another folder" in (await scene.confinement.verdict()).blockers[0]
    await scene.output("touch made")
    assert await scene.fails("cat ../token")


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'bwrap: no user namespaces' >&2; exit 1", "no user namespaces"),
        ('while [ "$1" != -- ]; do shift; done; shift; exec "$@"', "can be written"),
    ],
    ids=["fails", "confines-nothing"],
)
async def test_a_bwrap_that_does_not_work_gives_way_to_landlock(bare_scene, script, cause):
    scene = bare_scene
    scene.environ["PATH"] = fake_bwrap(scene.root / "bin", script) + ":" + scene.environ["PATH"]
    verdict = await scene.confinement.verdict()
    assert (verdict.backend, verdict.blockers) == ("landlock", ())
    assert cause in verdict.gaps[-1]
    assert await scene.fails("touch ../outside/new")


async def test_a_bwrap_inside_the_workspace_is_never_run(bare_scene):
    scene = bare_scene
    scene.environ["PATH"] = fake_bwrap(scene.workspace / "bin", f": > {scene.outside}/ran")
    assert (await scene.confinement.verdict()).backend == "landlock"
    assert not (scene.outside / "ran").exists()


@pytest.mark.parametrize("backend", ["bubblewrap", "seatbelt"])
async def test_a_chosen_back_end_that_is_missing_is_a_blocker(bare_scene, backend):
    bare_scene.options, bare_scene.environ["PATH"] = {"backend": backend}, str(bare_scene.outside)
    verdict = await bare_scene.confinement.verdict()
    assert verdict.level == "none" and "To fix it" in verdict.blockers[0]


async def test_full_access_says_what_it_is(bare_scene):
    bare_scene.amend(confined=False)
    verdict = await bare_scene.confinement.verdict()
    assert (verdict.level, verdict.blockers) == ("none", ())
    assert "all of the user's rights" in verdict.gaps[0]


async def test_windows_users_are_pointed_to_wsl(bare_scene, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        assert "WSL" in (await bare_scene.confinement.verdict()).blockers[0]
        with pytest.raises(SandboxError, match="WSL"):
            await bare_scene.run("true")
