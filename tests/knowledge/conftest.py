import pytest


@pytest.fixture
def person(signet):
    return signet.client(person=True)
