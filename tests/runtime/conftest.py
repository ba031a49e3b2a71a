import pytest

from runtime import Context


@pytest.fixture
async def root():
    ctx = Context.root(deadline=0.2)
    yield ctx
    await ctx.fiber.dispose()


@pytest.fixture
def faults(root):
    seen = []
    root.on("fiber/fault", seen.append)
    return seen
