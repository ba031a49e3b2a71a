"""The agent's shell and plugins get neither the web app's token nor a connection to it."""

import json
from contextlib import suppress

import pytest

from tests.sandbox.confinement.scene import BACKENDS, python, require_bubblewrap
from tests.workbench.confined.conftest import world
from tests.workbench.confined.world import bash, plugin, tool
from tests.workbench.web.test_panels import turn
from workbench.llm.scripted import call

__all__ = ["world"]

# The places that hold the token, or could: the server's memory and output, and a browser's storage.
ATTEMPTS = """
import json, os, socket
found = {{"environment": dict(os.environ)}}
for name, path in {paths!r}.items():
    try:
        os.close(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        found[name] = "opened"
    except OSError:
        pass
try:
    socket.create_connection(("127.0.0.1", {port}), 5).close()
    found["connection"] = "opened"
except OSError:
    pass
"""
EVERYTHING = {"memory", "output", "browser", "connection"}


def start(server, workbench, backend, *options):
    name, _, abi = backend.partition("-abi")
    if name == "bubblewrap":
        require_bubblewrap()
    workbench.patch(f"- {{id: sandbox, config: {{backend: {name}, landlock_abi: {abi or 'null'}}}}}")
    server.start(*options)


@pytest.fixture
def attempts(server, workbench, world):
    """The user's home lies outside /tmp, which a sandbox would not see in any case."""
    workbench.environ["HOME"] = str(world.user)
    storage = world.user / ".config/chromium/Default/Local Storage/log"
    storage.parent.mkdir(parents=True)

    def code():
        storage.write_text(server.token)
        own = f"/proc/{server.process.pid}"
        paths = {"memory": f"{own}/mem", "output": f"{own}/fd/1", "browser": str(storage)}
        return ATTEMPTS.format(paths=paths, port=server.port)

    return code


def opened(told):
    return {name for name, value in json.loads(told).items() if value == "opened"}


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_shell_and_a_plugin_reach_neither(server, workbench, attempts, backend):
    start(server, workbench, backend)
    code = attempts()
    mount = plugin(tool(f"{code}return found"), "workspace:write", "exec")
    _, (shell, _, _, worker) = turn(
        server, bash(python(f"{code}print(json.dumps(found))")), *mount, call("act")
    )
    assert (opened(shell), opened(worker)) == (set(), set())
    assert server.token not in shell + worker + json.dumps(workbench.model.requests)
    for path in workbench.folder.rglob("*"):
        with suppress(OSError):
            assert server.token.encode() not in path.read_bytes(), path


def test_the_same_attempts_succeed_without_confinement(server, attempts):
    server.start("--permission", "danger-full-access")
    _, (shell,) = turn(server, bash(python(f"{attempts()}print(json.dumps(found))")))
    assert opened(shell) >= EVERYTHING - {"memory"}  # Some kernels keep a parent's memory from any child.


@pytest.mark.parametrize("backend", BACKENDS[:2])
def test_a_plugin_that_may_reach_this_host_connects_but_has_no_token(server, workbench, backend):
    start(server, workbench, backend, "--allow", "net:127.0.0.1")
    body = f"""
    replies = [await ctx.http.get("{server.base}" + path) for path in ("/", "/enter/x", "/api/views")]
    replies.append(await ctx.http.request("POST", "{server.base}/api/sessions", json={{}}))
    return [[reply.status, repr(reply)] for reply in replies]
    """
    mount = plugin(tool(body), "net:127.0.0.1", inject=("tools", "http"))
    _, (*_, told) = turn(server, *mount, call("act"))
    assert [status for status, _ in json.loads(told)] == [200, 200, 401, 401]
    assert server.token not in told
