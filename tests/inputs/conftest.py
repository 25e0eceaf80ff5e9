"""These tests try many inputs, so each module shares one leader, and each test has a project."""

import pytest

from tests.support.product import Signet


@pytest.fixture(scope="module")
def shared_signet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    product = Signet(folder / "workspace", folder / "app")
    yield product
    product.close()


@pytest.fixture
def signet(shared_signet, home):
    shared_signet.project = home / home.name
    shared_signet.project.mkdir()
    return shared_signet
