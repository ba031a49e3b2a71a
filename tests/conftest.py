import pytest

from tests.harness import Workbench
from workbench.llm.scripted import ScriptedModel


@pytest.fixture
def model():
    with ScriptedModel() as scripted:
        yield scripted


@pytest.fixture
def workbench(tmp_path, model):
    return Workbench(tmp_path, model)
