import pytest

from tests.workbench.confined.world import scratch_world


@pytest.fixture
async def world():
    """Not started yet."""
    async with scratch_world() as world:
        yield world
