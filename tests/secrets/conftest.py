import time

import pytest

from signet_mcp.secrets.settings import SecretsSettings
from signet_mcp.secrets.vault import Vault


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "workspace" / ".secrets"


@pytest.fixture
def key_file(tmp_path):
    return tmp_path / "keys" / "vault.key"


@pytest.fixture
def vault_settings(key_file):
    return SecretsSettings(key_file=key_file, keychain=False)


@pytest.fixture
def vault(folder, vault_settings):
    return Vault(folder, vault_settings)


@pytest.fixture
def eventually():
    def wait(condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.02)
        return result

    return wait
