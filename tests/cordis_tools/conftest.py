from textwrap import dedent

import pytest

from workbench import ToolCall
from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch


class Agent:
    """Makes the model's calls in a real tree, without the round trips to a model."""

    def __init__(self, root):
        self.root, self.session = root, root.sessions.create()

    async def __call__(self, tool, /, **arguments):
        outcome = await self.root.tools.execute(
            self.session, ToolCall(tool, arguments, "id", self.session.id)
        )
        return f"Error: {outcome.content}" if outcome.is_error else outcome.content

    async def define(self, code, name="p", **more):
        return await self("cordis_define", name=name, code=dedent(code).lstrip("\n"), **more)

    async def mount(self, code, name="p", **more):
        defined = await self.define(code, name, **more)
        assert defined.startswith("Defined"), defined
        return await self("cordis_run", id=name)


@pytest.fixture
async def agent(workbench):
    async with booted(Launch(workbench.workspace, workbench.home, workbench.environ)) as root:
        yield Agent(root)
