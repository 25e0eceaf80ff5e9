import pytest


@pytest.fixture
def person(signet):
    return signet.client(person=True)


@pytest.fixture
def signet(signet):
    """Nothing reaches the graph but what a test sends."""
    signet.configure("dreaming.background", False)
    return signet
