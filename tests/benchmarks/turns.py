"""The rows about ordinary turns. Each function takes one sample from one agent."""

from statistics import median

from tests.benchmarks.agents import Workbench
from tests.benchmarks.memory import Peak
from tests.benchmarks.model import NotDone, Step
from tests.benchmarks.scene import mark, note

BACKENDS = ("bubblewrap", "landlock")


def reads(agent, count):
    return [Step(agent.read(note(number)), mark(number)) for number in range(count)]


def commands(agent, count):
    # The shell works out the mark, so the command's own text is no proof.
    return [Step(agent.shell(f"echo {mark(f'$(({n}+1000))')}"), mark(n + 1000)) for n in range(count)]


def one_shot(agent, scene):
    return {"one-shot": agent.run(scene.workspace).seconds}


def memory(agent, scene):
    """With a read and a command, so that the sandbox's processes are there to be counted."""
    peak = Peak()
    agent.run(scene.workspace, [*reads(agent, 1), *commands(agent, 1)], watch=peak.watch)
    if not peak.largest:
        raise NotDone("its memory could not be read from /proc")
    return {"largest process": peak.largest, "whole tree": peak.tree}


def read(agent, scene):
    return {"read": median(agent.run(scene.workspace, reads(agent, scene.sizes.reads)).steps)}


def long_session(agent, scene):
    window = scene.sizes.window
    run = agent.run(scene.large_workspace, reads(agent, scene.sizes.long_session))
    return {
        "early step": median(run.steps[window // 2 :][:window]),
        "late step": median(run.steps[-window:]),
        "late step, sent": median(run.steps_with_sending[-window:]),
    }


def shell(agent, scene):
    script = commands(agent, scene.sizes.commands)
    if isinstance(agent, Workbench):
        steps = {backend: _confined(agent, scene, script, backend) for backend in BACKENDS}
    else:
        steps = dict.fromkeys(BACKENDS, agent.run(scene.workspace, script).steps)
    first = {f"{backend}, first": steps[backend][0] for backend in BACKENDS}
    return first | {backend: median(steps[backend][1:]) for backend in BACKENDS}


def _confined(agent, scene, script, backend):
    patch = agent.folder / "backend.yml"
    patch.write_text(f"- {{id: sandbox, config: {{backend: {backend}}}}}\n")
    run = agent.run(scene.workspace, script, arguments=["--patch", str(patch), *agent.arguments])
    used = [verdict["backend"] for verdict in agent.logged("sandbox/verdict")]
    if set(used) != {backend}:
        raise NotDone(f"its log names the back ends {used}, not {backend}")
    return run.steps


def deltas(agent, scene):
    text = tuple(f"{number % 100:02}." for number in range(scene.sizes.deltas))
    return {"deltas": agent.run(scene.workspace, [Step(agent.read(note(0)), mark(0), text)]).steps[0] / 1000}


def request(agent, scene):
    sizes = {"request": agent.run(scene.workspace).first_request_bytes / 1000}
    if isinstance(agent, Workbench):
        minimal = agent.run(scene.workspace, arguments=["--profile", "minimal", "go"])
        sizes["minimal request"] = minimal.first_request_bytes / 1000
    return sizes
