"""No test sees the real home: each gets its own, and an environment with little else in it."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = [
    f"tests.support.{name}"
    for name in ("installing", "model", "product", "released", "running", "team")
]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

REPOSITORY = Path(__file__).parent.parent
PASSED_ON = ("HF_", "SSL_CERT_", "REQUESTS_CA_", "CURL_CA_", "NODE_EXTRA_CA_", "OPENBLAS_")
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
OUTER_ENVIRONMENT = dict(os.environ)


def clean_environment(home):
    kept = {
        name: value
        for name, value in OUTER_ENVIRONMENT.items()
        if name.startswith((*PASSED_ON, "SIGNET_TEST_", "COVERAGE_PROCESS_"))
        or name.upper() in PROXIES
    }
    return {
        "HF_HOME": str(REPOSITORY / ".cache" / "huggingface"),
        **kept,
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), "/usr/bin", "/bin"]),
        "LANG": "C.UTF-8",
        "ORT_DISABLE_TELEMETRY": "1",
    }


def pytest_configure(config):
    # Libraries read the environment as they are imported, which is before any fixture runs.
    environment = clean_environment(REPOSITORY / ".cache" / "home")
    os.environ.update({name: environment[name] for name in ("HF_HOME", "ORT_DISABLE_TELEMETRY")})


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in clean_environment(home).items():
        monkeypatch.setenv(name, value)
    return home
