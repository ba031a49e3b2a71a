import os
import stat

import pytest

from sandbox.confinement.policy import Denied
from tests.sandbox.confinement.scene import KEY


async def test_a_write_makes_parents_keeps_the_mode_and_follows_a_link_inside(scene):
    await scene.shell.write("deep/er/tool.sh", b"one")
    script = scene.workspace / "deep/er/tool.sh"
    script.chmod(0o750)
    (scene.workspace / "link").symlink_to(script)
    await scene.shell.write("link", b"two \xff")
    assert (script.read_bytes(), stat.S_IMODE(script.stat().st_mode)) == (b"two \xff", 0o750)
    assert os.listdir(script.parent) == ["tool.sh"]
    assert await scene.shell.resolve("link") == script
    assert await scene.shell.resolve("~/x/../y") == scene.home / "y"


async def test_a_read_gives_a_slice_and_the_whole_size(scene):
    data = os.urandom(3_000_000)
    await scene.shell.write("big", data)
    assert await scene.shell.read("big") == (data[: 1 << 20], len(data))
    assert await scene.shell.read("big", len(data) - 2, 10) == (data[-2:], len(data))


async def test_file_operations_and_commands_share_a_temporary_folder(scene):
    temp = await scene.output('echo one > "$TMPDIR/a"; echo "$TMPDIR"')
    assert await scene.shell.read(f"{temp}/a") == (b"one\n", 4)
    await scene.shell.write(f"{temp}/b", b"two")
    assert await scene.output('cat "$TMPDIR/b"') == "two"


async def test_ordinary_failures_are_ordinary_errors(scene):
    os.mkfifo(scene.workspace / "fifo")
    with pytest.raises(FileNotFoundError, match="missing"):
        await scene.shell.read("missing")
    with pytest.raises(IsADirectoryError):
        await scene.shell.read(".")
    with pytest.raises(OSError, match="null"):
        await scene.shell.read("a\0b")
    for operation in (
        scene.shell.read("fifo"),
        scene.shell.read("/dev/zero"),
        scene.shell.write("fifo", b""),
    ):
        with pytest.raises(OSError, match="Not a regular file"):
            await operation


async def test_hidden_files_cannot_be_read_even_inside_the_workspace(scene):
    scene.amend(workspace=scene.home)
    (scene.home / "link").symlink_to(".ssh/id")
    for path in ("~/.workbench/token", "link"):
        with pytest.raises(Denied, match=r"Reading .* is denied: .* hidden"):
            await scene.shell.read(path)
        assert (await scene.variant(hidden=()).read(path))[0] == KEY.encode()


@pytest.mark.parametrize(
    ("path", "reason", "permission"),
    [
        ("../outside/file", "outside the workspace", {"confined": False}),
        ("link", "outside the workspace", {"confined": False}),
        ("secrets/new", "hidden", {"hidden": ()}),
        ("venv/evil.pth", "own installation", {"protected": ()}),
        ("cordis.patch.yml", "workbench loads it", {"watched": ()}),
        (".git/hooks/pre-commit", "hooks and config", {"git_config": True}),
        (".git/config", "hooks and config", {"git_config": True}),
        ("new/.git/config", "hooks and config", {"git_config": True}),
    ],
)
async def test_a_denied_write_says_why(scene, path, reason, permission):
    workspace = scene.workspace
    scene.repository()
    (workspace / "link").symlink_to(scene.outside / "file")
    scene.amend(
        hidden=(workspace / "secrets",),
        protected=(workspace / "venv",),
        watched=(workspace / "cordis.patch.yml",),
    )
    with pytest.raises(Denied, match=reason):
        await scene.shell.write(path, b"# new")
    assert not (workspace / path).exists() or (workspace / path).read_bytes() != b"# new"
    await scene.variant(**permission).write(path, b"# new")
    assert (workspace / path).read_bytes() == b"# new"


async def test_read_only_mode_denies_writes(scene):
    with pytest.raises(Denied, match="read-only"):
        await scene.variant(writable=False).write("note", b"")
    await scene.shell.write("note", b"")
