import importlib.util
import shutil

import pytest

from tests.sandbox.confinement.scene import PYTHON, python

BUILD_BACKEND = """
import zipfile, os

def build_editable(folder, config_settings=None, metadata_directory=None):
    with zipfile.ZipFile(f"{folder}/mine-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("mine.pth", os.getcwd() + "/src")
        wheel.writestr("mine-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: mine\\nVersion: 1\\n")
        wheel.writestr("mine-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n")
        wheel.writestr("mine-1.dist-info/RECORD", "")
    return "mine-1-py3-none-any.whl"

build_wheel = build_editable
"""
SERVER = """
import socket
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
listener.accept()[0].sendall(b"served")
"""


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and a C compiler")
async def test_make_and_a_compiler_work(scene):
    (scene.workspace / "hello.c").write_text('#include <stdio.h>\nint main(void) { puts("hello"); }\n')
    assert await scene.output("make -s -j2 hello && ./hello") == "hello"


async def test_pytest_works(scene):
    (scene.workspace / "test_it.py").write_text("def test_it(tmp_path):\n    (tmp_path / 'a').touch()\n")
    assert "1 passed" in await scene.output(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {PYTHON} -m pytest -q")


@pytest.mark.skipif(not importlib.util.find_spec("pip"), reason="needs pip")
@pytest.mark.parametrize("backend", ["bubblewrap", "landlock-abi4"])
async def test_an_editable_install_into_a_local_environment_works(bare_scene, backend):
    scene = bare_scene.on(backend)
    await scene.shell.write("backend.py", BUILD_BACKEND.encode())
    await scene.shell.write("src/mine.py", b"print('installed')")
    await scene.shell.write(
        "pyproject.toml", b"[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']\n"
    )
    await scene.output(
        f"{PYTHON} -m venv --without-pip .venv && {PYTHON} -m pip --python .venv install -q --no-index -e ."
    )
    assert await scene.output(".venv/bin/python -m mine") == "installed"


async def test_caches_and_temporary_files_can_be_written(scene):
    assert (
        await scene.output('mkdir -p "$XDG_CACHE_HOME/tool" && echo ok | tee "$(mktemp)" | cat <(cat)')
        == "ok"
    )


async def test_bubblewrap_gives_a_private_tmp_locks_and_terminals(bubblewrap_scene):
    name = f"/tmp/note-{bubblewrap_scene.confinement.scratch().name}"
    await bubblewrap_scene.output(f"touch {name}")
    assert await bubblewrap_scene.fails(f"test -e {name}", confined=False)
    await bubblewrap_scene.output(python("import multiprocessing, os; multiprocessing.Lock(); os.openpty()"))


async def test_a_server_is_reachable_from_the_next_command(scene):
    scene.amend(network=not scene.has_mounts)  # Landlock cannot tell the sandbox's ports from the host's
    port = await scene.output(f"{python(SERVER)} > port & until test -s port; do sleep 0.01; done; cat port")
    assert await scene.output(f"cat < /dev/tcp/127.0.0.1/{port}") == "served"
