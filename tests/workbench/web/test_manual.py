import subprocess
import sys

from tests.test_docs import blocks


def test_the_manuals_script_drives_a_turn(server, model, workbench):
    model.script.append("It is empty.")
    [script] = blocks("docs/web.md", "python")
    command = [sys.executable, "-c", script, server.start().url]
    ran = subprocess.run(command, env=workbench.environ, capture_output=True, text=True, timeout=60)
    assert (ran.stdout, ran.stderr) == ("It is empty.\n", "")
