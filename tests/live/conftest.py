import os
import subprocess
from pathlib import Path

import pytest

from tests.live.driver import Driver
from tests.live.model_stub import ModelStub


def pytest_collection_modifyitems(items):
    """Leave out the tests of harnesses that scripts/test-harnesses was not asked for."""
    if chosen := set(os.environ.get("SIGNET_TEST_ONLY", "").split()):
        items[:] = [item for item in items if set(item.callspec.id.split()) <= chosen]


@pytest.fixture
def connected(signet, request):
    """Gives a real harness, set up as a user has it and then connected."""
    programs = os.environ.get("SIGNET_TEST_HARNESSES")
    if programs is None:
        pytest.skip("scripts/test-harnesses runs this, with the real programs")
    signet.use_model(request.getfixturevalue("real_model"))
    subprocess.run(["git", "init", "--quiet", signet.project], check=True)

    def connect(name):
        driver = Driver(name, Path(programs), stub, signet.project)
        signet.json("connect", name)
        driver.accept_hooks()
        return driver

    with ModelStub() as stub:
        yield connect
        stub.shutdown()
