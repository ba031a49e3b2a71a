"""A real worker with no permissions sends well-framed messages of any content. The host carries on."""

import json
import random

import pytest

from tests.workbench.confined.world import plugin
from workbench.llm.scripted import call

SENDER = """
@ctx.tools.register
async def send(messages: str):
    import json
    line = ctx.get("ctx")._link.channel
    for op, body, within in json.loads(messages):
        if op == "call":
            await asyncio.wait([line.request(op, body, within)[1]])
        else:
            line.notify(op, body)
    return "sent"
"""
METHODS = {
    "ctx": ["on", "every", "after", "provide", "emit", "_relay"],
    "tools": ["register", "guard", "call", "execute", "__class__"],
    "prompt": ["section"],
    "commands": ["register", "run"],
    "storage": ["get", "set", "delete", "keys", "forget"],
    "llm": ["complete", "provider"],
    "approval": ["ask", "answerer"],
}
WORDS = ["", "x", "\0", "NaN", "approval", "bash", "write", "tool/call", "tools/execute", "ctx", "__init__"]
KEYWORDS = ["name", "self", "caller", "timeout", "needs", "tools", "text", "key", "0", "__slots__"]


class Messages(random.Random):
    def value(self, depth=2):
        plain = [None, True, -1, 0, 5, 10**30, 1e308, *WORDS]
        if depth and self.random() < 0.2:
            return self.choice([[self.value(depth - 1)], {self.choice(WORDS): self.value(depth - 1)}])
        return self.choice(plain)

    def spoilt(self, fields):
        """Most fields keep their shape, so that a message gets past the first check."""
        return {key: self.value() if self.random() < 0.03 else value for key, value in fields.items()}

    def call(self):
        service = self.choice(list(METHODS))
        args = [self.value() for _ in range(self.randrange(3))]
        kwargs = {self.choice(KEYWORDS): self.value()} if self.random() < 0.3 else {}
        return self.spoilt(
            {"service": service, "method": self.choice(METHODS[service]), "args": args, "kwargs": kwargs}
        )

    def function(self):
        takes = self.sample([-1, 0, 1, 2, 10**9], self.randrange(3))
        schema = self.choice([None, {"type": "object"}, {"type": self.value()}])
        return self.spoilt(
            {"name": self.choice(WORDS), "doc": "", "signature": "", "takes": takes, "schema": schema}
        )

    def message(self):
        functions = {self.choice(["0", "1", "0", "1", *KEYWORDS]): self.function()}
        registration = self.spoilt(
            {"id": self.randrange(2, 200), "call": self.call(), "functions": functions}
        )
        op, body = self.choice(
            [("call", self.call()), *[("register", registration)] * 3, ("dispose", self.randrange(2, 200))]
        )
        return op, body, self.randrange(4)


@pytest.mark.parametrize("seed", range(3))
async def test_the_host_survives_them_and_grants_nothing(world, seed, caplog):
    messages = Messages(seed)
    async with world.running() as world:
        before, fibers = world.beyond_the_workspace(), len(world.ctx.kernel.fibers)
        services, tools = (
            set(world.ctx.kernel.services.provisions),
            world.ctx.tools.registered.visible(world.session),
        )
        await world.turn(*plugin(SENDER, inject=list(METHODS)[1:]))
        batch = json.dumps([messages.message() for _ in range(3000)])
        assert await world.turn(call("send", messages=batch), call("read", path="a.txt")) == [
            "sent",
            "one two",
        ]
        assert not world.ctx.tools.guards
        assert not world.ctx.approval.present
        assert not world.logged("llm/question")
        await world.turn(call("cordis_stop", id="p"))
        assert len(world.ctx.kernel.fibers) == fibers
        assert set(world.ctx.kernel.services.provisions) == services
        assert world.ctx.tools.registered.visible(world.session) == tools
        assert world.beyond_the_workspace() == before
    assert not caplog.records
