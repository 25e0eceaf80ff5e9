import pytest

from tests.support.installing import OFFLINE, make_environment


@pytest.fixture
def make_venv(monkeypatch):
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    return make_environment
