"""Against a real Secret Service, on a session bus of the test's own."""

import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import KnownValues
from signet_mcp.secrets.vault import Vault
from signet_mcp.settings import SecretsSettings
from tests.support.product import eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="would use the real keychain")

BUS = "DBUS_SESSION_BUS_ADDRESS"
VALUE = "plum-orchard-4471"
# No service folders: nothing may be started on demand, such as an unlock prompt.
BUS_CONFIG = """<busconfig><type>session</type><listen>unix:tmpdir=/tmp</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
</policy></busconfig>"""
SESSION = """printf password | gnome-keyring-daemon --foreground --unlock --components=secrets >&2 &
echo $! $DBUS_SESSION_BUS_ADDRESS; read _; kill -9 $!"""


def default_collection():
    import secretstorage

    try:
        return secretstorage.get_collection_by_alias(secretstorage.dbus_init(), "default")
    except secretstorage.SecretStorageException:
        return None


@pytest.fixture
def daemon(home, monkeypatch):
    if not (shutil.which("gnome-keyring-daemon") and shutil.which("dbus-run-session")):
        pytest.skip("needs the gnome-keyring and dbus packages")
    (home / "bus.conf").write_text(BUS_CONFIG)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home))
    command = ["dbus-run-session", f"--config-file={home}/bus.conf", "--", "sh", "-c", SESSION]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bus:
        pid, address = bus.stdout.readline().split()
        monkeypatch.setenv(BUS, address)
        eventually(default_collection)
        yield psutil.Process(int(pid))


@pytest.fixture
def vault_settings(key_file):
    return SecretsSettings(key_file=key_file)


def test_with_no_keychain_the_key_goes_to_a_file_under_home(folder, home):
    Vault(folder, SecretsSettings()).put({"TOKEN": VALUE})
    assert (home / ".config" / "signet" / "vault.key").exists()


def test_a_backend_that_stores_nothing_counts_as_no_keychain(vault, key_file, monkeypatch):
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.null.Keyring")
    vault.put({"TOKEN": VALUE})
    assert key_file.exists()


def test_the_key_lives_in_the_keychain_and_a_filtered_process_finds_it(
    daemon, vault, folder, key_file, vault_settings, monkeypatch
):
    vault.put({"TOKEN": VALUE})
    assert len(list(default_collection().search_items({"service": "signet-vault"}))) == 1
    assert not key_file.exists()
    monkeypatch.delenv(BUS)
    assert KnownValues(folder).current(vault_settings).values == (VALUE,)


def test_a_locked_keychain_is_reported_to_intake(daemon, vault, folder, vault_settings):
    vault.put({"TOKEN": VALUE})
    default_collection().lock()
    assert "it is locked" in KnownValues(folder).current(vault_settings).problem


def test_a_hung_keychain_gives_an_error_and_no_new_key(daemon, vault, folder, key_file, tmp_path):
    vault.put({"TOKEN": VALUE})
    daemon.send_signal(signal.SIGSTOP)
    impatient = SecretsSettings(key_file=key_file, keychain_timeout_seconds=1)
    for place in (folder, tmp_path / "new" / ".secrets"):
        with pytest.raises(SignetError, match="no answer within 1 s"):
            Vault(place, impatient).put({"OTHER": VALUE})
    assert list(vault.entries()) == ["TOKEN"]
    assert not key_file.exists()


def test_a_key_gone_from_the_keychain_is_not_made_again(daemon, vault, folder, vault_settings):
    vault.put({"TOKEN": VALUE})
    (item,) = default_collection().get_all_items()
    item.delete()
    with pytest.raises(SignetError, match="not in the OS keychain"):
        Vault(folder, vault_settings).put({"OTHER": VALUE})
    assert list(default_collection().get_all_items()) == []
