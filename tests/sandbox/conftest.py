import pytest

from tests.sandbox.confinement.scene import BACKENDS, Scene, require_bubblewrap


@pytest.fixture
async def bare_scene(tmp_path):
    """A scratch workspace and home, on whichever back end the machine offers."""
    scene = Scene(tmp_path)
    yield scene
    await scene.close()


@pytest.fixture(params=BACKENDS)
def scene(request, bare_scene):
    """The same, once on each Linux back end."""
    return bare_scene.on(request.param)


@pytest.fixture
def bubblewrap_scene(bare_scene):
    require_bubblewrap()
    return bare_scene.on("bubblewrap")


@pytest.fixture
def landlock_scene(bare_scene):
    return bare_scene.on("landlock")
