import pytest

from signet_mcp.secrets.vault import Vault
from signet_mcp.settings import SecretsSettings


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
