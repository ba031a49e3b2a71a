"""What a confined plugin can do with no permission at all."""

import json

import pytest

from runtime import CordisError
from tests.harness import mounted
from tests.sandbox.confinement.scene import BACKENDS, Sleepers, eventually, require_bubblewrap
from tests.workbench.confined.world import bash, plugin, source, tool
from workbench.confined.source import PluginSource
from workbench.confined.storage import Storage
from workbench.llm.scripted import call
from workbench.origin import Origin

ACT = call("act")
STORAGE = {"inject": ["tools", "storage"]}


async def test_storage_is_private_bounded_and_survives_a_new_version(world):
    get = "return await ctx.storage.get('k', 'nothing')"
    async with world.running():
        await world.act("await ctx.storage.set('k', {'n': [1]})", **STORAGE)
        assert "may store" in await world.act("await ctx.storage.set('k', 'x' * (11 << 20))", **STORAGE)
        assert json.loads(await world.act(get, **STORAGE)) == {"n": [1]}
        await world.mount(tool(get, "peek"), name="q", **STORAGE)
        assert await world.last(call("peek")) == "nothing"
        assert (
            await world.act("await ctx.storage.delete('k'); return await ctx.storage.keys()", **STORAGE)
            == "[]"
        )
        await world.act("await ctx.storage.set('k', 1)", **STORAGE)
        await world.next_session()
        assert await world.act(get, **STORAGE) == "nothing"


async def test_a_kept_plugins_storage_outlasts_the_process_and_a_damaged_file_is_named(world):
    async with world.running():
        storage = Storage(path := world.home / "kept.db")
        await storage.set(world.ctx, "k", 1)
        storage.close()
        assert await storage.get(world.ctx, "k") == 1
        storage.close()
        path.write_text("not a database" * 100)
        with pytest.raises(CordisError, match=r"kept\.db cannot be used"):
            await storage.get(world.ctx, "k")


async def test_one_plugin_provides_a_service_that_another_injects(world):
    provider = """
    class Maths:
        def double(self, n): return n * {}
        def die(self): os._exit(1)
    ctx.provide('maths', Maths())
    """
    consumer = tool("return await ctx.maths.double(n=21)") + tool("await ctx.maths.die()", "kill")
    async with world.running():
        assert "waiting for maths" in await world.last(*plugin(consumer, name="q", inject=["tools", "maths"]))
        for factor in (2, 3):
            await world.mount(provider.format(factor))
            await world.ctx.kernel.settled()
            assert await world.last(ACT) == str(21 * factor)
        told = await world.turn(call("kill"), ACT, call("cordis_stop", id="p"), ACT)
        assert "prototype:p exited with status 1" in told[0]
        assert told[1] == "63"
        assert "There is no tool" in told[3]


LATE = """
made = []
@ctx.tools.register
def add():
    made.append(ctx.tools.register(lambda: 'here', 'late'))
@ctx.tools.register
def remove():
    made.pop().dispose()
"""


async def test_registrations_come_and_go_later_and_outlast_a_failed_new_version(world):
    async with world.running():
        await world.mount(LATE)
        assert await world.last(call("add"), call("late")) == "here"
        assert "Version 1 is still running" in await world.last(
            *plugin("ctx.tools.register(lambda: 1, 'bash')")
        )
        assert await world.last(call("late")) == "here"
        assert "There is no tool" in await world.last(call("remove"), call("late"))


FAMILY = """
class Child:
    inject = ['tools']
    @staticmethod
    def apply(ctx):
        ctx.tools.register(lambda: 'from the child', 'young')
        ctx.defer(lambda: print('child undone'))
ctx.defer(lambda: print('parent undone'))
child = ctx.plugin(Child)
ticked, worked = asyncio.Event(), asyncio.Event()
async def work():
    worked.set()
    await asyncio.Event().wait()
ctx.task(work())
ctx.every(0.01, ticked.set)
@ctx.tools.register
async def act():
    await ticked.wait(), await worked.wait()
    return 'both ran'
"""


async def test_children_timers_tasks_and_disposers_end_with_the_plugin(world):
    async with world.running():
        await world.mount(FAMILY)
        assert await world.turn(call("young"), ACT) == ["from the child", "both ran"]
        prototype = world.ctx.prototypes.find(world.session, "p")
        worker = prototype.running.plugin.connection.worker
        assert "There is no tool" in await world.last(call("cordis_stop", id="p"), call("young"))
        assert prototype.output() == "child undone\nparent undone\n"
        assert worker.ended
        assert not world.warnings


async def test_timers_that_have_fired_do_not_count_against_the_limit(world):
    body = """
    for _ in range(1100):
        ctx.after(0, (fired := asyncio.Event()).set)
        await fired.wait()
    return 'all'
    """
    async with world.running():
        assert await world.act(body) == "all"


async def test_background_work_is_not_put_down_to_the_session_that_started_the_worker(world):
    body = """
    async def work():
        await asyncio.sleep(0.2)
        await ctx.tools.call('read', path='a.txt')
    ctx.task(work())
    """
    kept = PluginSource("w", {"plugin.py": source(body)}, ("tools",), frozenset({"workspace:read"}))
    origin = Origin("wish-w", kept.permissions)
    async with world.running():
        with world.ctx.sessions.acting_for(world.session):
            await world.ctx.plugin(world.ctx.confined.plugin(kept, origin), labels={"origin": origin})
        await eventually(lambda: world.logged("tool/result"))
        assert world.events[-1].session != world.session.id


@pytest.mark.parametrize("backend", BACKENDS[:2])
async def test_no_worker_or_command_outlives_a_killed_host(workbench, backend):
    if backend == "bubblewrap":
        require_bubblewrap()
    sleepers = Sleepers()
    workbench.patch(f"- {{id: sandbox, config: {{backend: {backend}}}}}")
    # The worker itself turns into a sleep, which no closing socket will end.
    body = f"""
    subprocess.Popen(sleep := {sleepers.command.split()}, start_new_session=True)
    line = ctx.get('ctx')._link.channel._transport.get_extra_info('socket')
    os.set_inheritable(line.fileno(), True)
    os.execvp('sleep', sleep)
    """
    workbench.model.script.extend(
        [bash(f"{sleepers.command} &"), *mounted("p", source(tool(body), "exec")), ACT]
    )
    with workbench.start("run", "go") as host:
        try:
            await sleepers.reach(3)
        finally:
            host.kill()
    await sleepers.reach(0)
