import pytest

from tests.dreaming.scripted_model import ScriptedModel


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture
def model(signet, provider):
    """A scripted model, chosen as the workspace's dreamer."""
    with ScriptedModel() as model:
        signet.configure("dreaming", model.settings(provider) | {"background": False})
        yield model
        model.closing.set()
        model.shutdown()
