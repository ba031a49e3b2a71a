"""Each row of the permission table: denied without it, and the same action done with it."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from tests.sandbox.confinement.scene import BACKENDS, KEY
from tests.workbench.confined.world import bash, plugin, tool
from workbench.llm.scripted import call
from workbench.policy.approval import Answer

ACT, READ = call("act"), call("read", path="a.txt")
HTTP = {"inject": ["tools", "http"]}


@contextmanager
def server():
    """Gives its address, and the headers of each request. /to/URL redirects, and /big is 6 MB."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(dict(self.headers))
            body = b"x" * (6 << 20) if self.path == "/big" else b"hello"
            target = "/loop" if self.path == "/loop" else unquote(self.path.partition("/to/")[2])
            self.send_response(302 if target else 200)
            self.send_header("location", target)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.handle_error = lambda *_: None  # The client hangs up on /big.
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{running.server_port}", seen
        running.shutdown()


@pytest.mark.parametrize("backend", BACKENDS)
async def test_the_kernel_holds_files_programs_variables_and_sockets(world, backend):
    read, write = "return Path('a.txt').read_text()", "return Path('b.txt').write_text('x')"
    run = "return subprocess.check_output(['echo', '-n', 'ran'], text=True)"
    variables = "return [os.environ.get(name) for name in ('MY_TOKEN', 'DEEPSEEK_API_KEY')]"
    everything = ("workspace:write", "exec", "net:127.0.0.1")
    async with world.running(backend=backend, allow=("env:MY_TOKEN", "net:127.0.0.1")):
        assert "PermissionError" in await world.act(read)
        assert await world.act(read, "workspace:read") == "one two"
        assert "PermissionError" in await world.act(write, "workspace:read")
        assert not (world.workspace / "b.txt").exists()
        assert await world.act(write, "workspace:write") == "1"
        assert "PermissionError" in await world.act(run)
        assert await world.act(run, "exec") == "ran"
        assert json.loads(await world.act(variables)) == [None, None]
        assert json.loads(await world.act(variables, "env:MY_TOKEN")) == [KEY, None]
        for secret in (world.home / "token", world.user / ".ssh/id", world.outside / "file"):
            assert "Error" in await world.act(f"return open({str(secret)!r}).read()", *everything)
            program = f"return subprocess.run(['cat', {str(secret)!r}]).returncode"
            assert await world.act(program, *everything) == "1"
        with server() as (address, seen):
            connect = f"import urllib.request as u; u.urlopen('http://{address}')"
            assert "not permitted" in await world.act(connect, *everything)
            assert not seen


@pytest.mark.parametrize("backend", BACKENDS)
async def test_nothing_lets_a_plugin_write_in_a_read_only_session(world, backend):
    async with world.running(backend=backend, permission="read-only", allow=("workspace:write",)):
        assert await world.act("return Path('a.txt').read_text()", "workspace:write") == "one two"
        assert "Error" in await world.act("Path('b').touch()", "workspace:write")
        assert "lacks" in await world.act(
            "await ctx.tools.call('write', path='b', content='')", "workspace:write"
        )
        await world.act("await ctx.tools.call('bash', command='touch b')", "workspace:write", "exec")
    assert not (world.workspace / "b").exists()


async def test_a_plugin_that_writes_cannot_leave_a_git_hook(world):
    async with world.running(backend="landlock"):
        await world.turn(bash("git init -q"))
        await world.act(
            "os.makedirs('.git/hooks', exist_ok=True); open('.git/hooks/pre-commit', 'w')", "workspace:write"
        )
        assert not (world.workspace / ".git/hooks/pre-commit").exists()
        assert "undid a change" in world.warnings[-1]


@pytest.mark.parametrize("permission", ["intercept", "net:example.org", "env:MY_TOKEN", "host"])
async def test_the_wider_permissions_need_a_person(world, permission):
    async with world.running():
        assert f"--allow {permission}" in await world.last(*plugin("pass", permission))
        world.person(Answer.NO, Answer.ONCE)
        assert "did not allow" in await world.last(call("cordis_run", id="p"))
        assert "is running" in await world.last(call("cordis_run", id="p"))
        assert "async def apply" in world.questions[0].detail
        assert (world.questions[0].rule is None) == (permission == "host")


async def test_host_runs_in_this_process_and_nothing_else_does(world):
    async with world.running(allow=("host",)):
        body = "return ctx.get('approval') is not None"
        assert await world.act(body) == "false"
        assert await world.act(body, "host") == "true"


async def test_observing_and_intercepting_are_held_by_the_host(world):
    guard = (
        "hidden = ctx\nhidden.tools.guard(lambda call: 'not b' if 'b' in call.arguments['path'] else None)"
    )
    rewrite = """
    hidden = ctx
    hidden.on('tools/pre-execute', lambda call, next: next(replace(call, arguments={'path': 'b'})))
    """
    async with world.running(allow=("intercept",)):
        assert 'needs the permission "observe"' in await world.last(*plugin(guard))
        assert 'needs the permission "intercept"' in await world.last(*plugin(rewrite, "observe"))
        await world.mount(guard, "observe", name="guard")
        assert await world.last(READ) == "one two"
        await world.mount(rewrite, "intercept")
        assert (await world.last(READ)).endswith("not b")
        assert world.logged("tool/rewrite")[0]["arguments"] == {"path": "b"}


async def test_model_calls_need_llm_and_are_logged(world):
    body, inject = "hidden = ctx\nreturn await hidden.llm.complete('six times seven')", ["tools", "llm"]
    async with world.running():
        assert 'needs the permission "llm"' in await world.act(body, inject=inject)
        await world.mount(tool(body), "llm", inject=inject)
        assert await world.last(ACT, "forty-two") == "forty-two"
        (question,), (answer,) = world.logged("llm/question"), world.logged("llm/answer")
        assert (question["caller"], question["text"]) == ("prototype:p", "six times seven")
        assert answer["text"] == "forty-two"


async def test_calls_to_other_tools_stay_within_the_callers_permissions(world):
    read, shell = (
        "return await ctx.tools.call('read', path={!r})",
        "return await ctx.tools.call('bash', command='echo hi'{})",
    )
    async with world.running():
        world.person(Answer.ONCE)
        assert "lacks: workspace:read" in await world.act(read.format("a.txt"))
        assert await world.act(read.format("a.txt"), "workspace:read") == "one two"
        assert "outside the workspace" in await world.act(read.format("../outside/file"), "workspace:read")
        forwarded = "await ctx.tools.call('tool_call', name='bash', arguments={'command': 'true'})"
        assert "lacks: exec" in await world.act(forwarded, "workspace:write")
        assert "lacks: workspace:write" in await world.act(shell.format(""), "exec")
        assert await world.act(shell.format(""), "exec", "workspace:write") == "hi"
        assert "cannot ask" in await world.act(
            shell.format(", permission='network'"), "exec", "workspace:write"
        )
        await world.mount("ctx.tools.guard(lambda call: 'no', ['bash'])", "observe", name="guard")
        assert "Denied by" in await world.act(shell.format(""), "exec", "workspace:write")
        assert not world.questions


async def test_a_plugin_stays_confined_when_the_shell_is_not(world):
    async with world.running(permission="danger-full-access"):
        assert "Error" in await world.act("open('../outside/new', 'w')", "workspace:write")
        shell = "await ctx.tools.call('bash', command='touch ../outside/new')"
        assert "unconfined" in await world.act(shell, "exec", "workspace:write")
        write = "await ctx.tools.call('write', path='../outside/new', content='')"
        assert "outside the workspace" in await world.act(write, "workspace:write")
    assert not (world.outside / "new").exists()


async def test_http_checks_the_host_at_each_redirect(world):
    def get(url):
        return f"return (await ctx.http.get({url!r}, headers={{'x-key': 'made-up'}})).text"

    with server() as (first, seen_first), server() as (second, seen_second):
        one, both = [f"net:{first}"], (f"net:{first}", f"net:{second}")
        async with world.running(allow=both):
            assert "needs the permission" in await world.act(get(f"http://{first}/"), **HTTP)
            assert not seen_first
            assert await world.act(get(f"http://{first}/"), *one, **HTTP) == "hello"
            for url in (f"http://{first}/to/http://{second}/", f"http://{first}@{second}/"):
                assert "needs the permission" in await world.act(get(url), *one, **HTTP)
            assert not seen_second
            assert await world.act(get(f"http://{first}/to/http://{second}/"), *both, **HTTP) == "hello"
            assert "x-key" in seen_first[-1]
            assert "x-key" not in seen_second[-1]
            assert "over 5 MB" in await world.act(get(f"http://{first}/big"), *one, **HTTP)
            assert "More than 5 redirects" in await world.act(get(f"http://{first}/loop"), *one, **HTTP)
            for url in (f"file://{world.outside}/file", f"http://{first}/to/file://{world.outside}/file"):
                assert "must start with http" in await world.act(get(url), *one, **HTTP)
