import pytest

from tests.support.embedding_server import embedding_server


@pytest.fixture
def server():
    with embedding_server() as server:
        yield server
