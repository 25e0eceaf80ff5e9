"""One server for a whole file of tests, since each takes seconds to start."""

import os
from unittest.mock import patch

import pytest

from tests.conftest import clean_environment
from tests.support.product import Signet
from tests.support.team import HttpServer


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    home = tmp_path_factory.mktemp("host")
    host = Signet(home / ".agents", home / "code" / "app")
    host.configure("server.requests_per_minute", 1_000_000)
    with patch.dict(os.environ, clean_environment(home), clear=True):
        host.client().call("whoami")
        running = HttpServer(host, "--tools", "all", "--allow-host", "memory.example.com")
    with running:
        yield running
    host.close()
