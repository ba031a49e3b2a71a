import os
import subprocess
import sys

from tests.harness import WORD_COUNT, WORD_COUNT_TESTS
from tests.workbench.packages.sources import write_files


def run_pytest(folder):
    command = [sys.executable, "-m", "pytest", "-q", f"--basetemp={folder}/temp"]
    return subprocess.run(
        command, cwd=folder, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True
    )


def test_plain_pytest_works_in_a_wishs_folder(tmp_path):
    wrong = "async def test_wrong(bench):\n    await bench.call('missing')\n"
    write_files(tmp_path, {"plugin.py": WORD_COUNT, "test_plugin.py": WORD_COUNT_TESTS + wrong})
    ran = run_pytest(tmp_path)
    assert "1 failed, 1 passed" in ran.stdout and not ran.stderr


def test_async_listeners_finish_before_the_next_step_as_they_do_confined(tmp_path):
    plugin = """
import asyncio
from pathlib import Path

def apply(ctx):
    @ctx.on("turn/end")
    async def note(event):
        await asyncio.to_thread(Path("ended").touch)
"""
    test = """
async def test_notes(bench):
    await bench.turn("Hello.")
    assert (bench.workspace / "ended").exists()
"""
    ran = run_pytest(write_files(tmp_path, {"plugin.py": plugin, "test_plugin.py": test}))
    assert ran.returncode == 0, ran.stdout


def test_another_projects_run_is_left_alone(tmp_path):
    test = """
import sys

def test_untouched(pytestconfig):
    assert pytestconfig.getoption("asyncio_mode") is None
    assert not {"runtime", "sandbox"} & set(sys.modules)
"""
    write_files(tmp_path, {"plugin.py": "def pytest_configure(): ...", "test_other.py": test})
    ran = run_pytest(tmp_path)
    assert ran.returncode == 0, ran.stdout
