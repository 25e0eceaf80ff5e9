import json
import stat
import subprocess
import sys

import pytest

from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import KnownValues
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.secrets.vault import Vault
from signet_mcp.settings import SecretsSettings
from tests.support.product import eventually

VALUE = "plum-orchard-4471"


def values(vault):
    return {name: secret.value for name, secret in vault.unseal().items()}


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_value_comes_back_in_another_process_and_is_sealed_on_disk(vault, folder, vault_settings):
    vault.put({"TOKEN": VALUE, "PEM": "line one\nlíne two\n"})
    assert values(Vault(folder, vault_settings)) == {"TOKEN": VALUE, "PEM": "line one\nlíne two\n"}
    on_disk = b"".join(path.read_bytes() for path in folder.iterdir())
    assert b"TOKEN" in on_disk
    assert VALUE.encode() not in on_disk


def test_everything_is_owner_only(vault, folder, key_file):
    folder.mkdir(mode=0o755, parents=True)
    vault.put({"TOKEN": VALUE})
    assert mode(folder) == 0o700
    assert {mode(path) for path in [key_file, *folder.iterdir()]} == {0o600}


def test_the_vault_holds_secrets_from_the_first_put_to_the_last_delete(vault, folder):
    assert not holds_secrets(folder)
    vault.put({"A": VALUE, "B": VALUE})
    vault.delete("A")
    assert holds_secrets(folder)
    vault.delete("B")
    assert not holds_secrets(folder)
    with pytest.raises(SignetError, match="No secret is named 'B'"):
        vault.delete("B")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        (f"TOKEN={VALUE}", "x", "name"),
        ("../up", VALUE, "name"),
        ("EMPTY", " \n", "empty"),
        ("BINARY", "a\0b", "not UTF-8"),
        ("SURROGATE", "a\udcff", "not UTF-8"),
        ("HUGE", "x" * 70_000, "64 kB"),
    ],
    ids=range(6),
)
def test_one_bad_entry_stores_nothing_and_is_not_echoed(vault, name, value, cause):
    with pytest.raises(SignetError, match=cause) as refusal:
        vault.put({"GOOD": VALUE, name: value})
    assert VALUE not in str(refusal.value)
    assert vault.entries() == {}


def test_rotating_a_value_keeps_its_programs(vault):
    vault.put({"TOKEN": VALUE}, allow=["gh"])
    assert vault.put({"TOKEN": "another-value"}) == ["TOKEN"]
    assert vault.entries()["TOKEN"].allow == ["gh"]


def test_editing_the_allowed_programs_breaks_the_seal(vault, folder):
    vault.put({"TOKEN": VALUE}, allow=["gh"])
    contents = json.loads((folder / "vault.json").read_text())
    contents["secrets"]["TOKEN"]["allow"] = []
    (folder / "vault.json").write_text(json.dumps(contents))
    with pytest.raises(SignetError, match="TOKEN was altered"):
        vault.unseal()


def test_a_lost_key_is_never_replaced_over_existing_secrets(
    vault, folder, key_file, vault_settings
):
    vault.put({"TOKEN": VALUE})
    saved = key_file.rename(key_file.with_name("saved"))
    later = Vault(folder, vault_settings)
    with pytest.raises(SignetError, match="key that sealed this vault is not in"):
        later.put({"OTHER": VALUE})
    assert not key_file.exists()
    assert list(later.entries()) == ["TOKEN"]
    saved.rename(key_file)
    assert values(later) == {"TOKEN": VALUE}


def test_another_key_cannot_add_to_the_vault(vault, folder, key_file, vault_settings):
    vault.put({"TOKEN": VALUE})
    key_file.write_text("A" * 43 + "=")
    with pytest.raises(SignetError, match="key that sealed this vault is not in"):
        Vault(folder, vault_settings).put({"OTHER": VALUE})


def test_the_environment_overrides_the_key_file_and_need_not_reach_every_process(
    vault, folder, key_file, tmp_path, monkeypatch
):
    monkeypatch.setenv("SIGNET_SECRETS_KEY_FILE", str(tmp_path / "named.key"))
    vault.put({"TOKEN": VALUE})
    assert (tmp_path / "named.key").exists()
    assert not key_file.exists()
    monkeypatch.delenv("SIGNET_SECRETS_KEY_FILE")
    assert values(Vault(folder, SecretsSettings())) == {"TOKEN": VALUE}


def test_a_key_file_inside_the_workspace_is_refused(folder):
    settings = SecretsSettings(key_file=folder.parent / "vault.key", keychain=False)
    with pytest.raises(SignetError, match="inside the workspace"):
        Vault(folder, settings).put({"TOKEN": VALUE})


def test_a_file_that_is_not_a_key_is_left_alone(vault, key_file):
    key_file.parent.mkdir()
    key_file.write_text("my notes")
    with pytest.raises(SignetError, match="not a vault key"):
        vault.put({"TOKEN": VALUE})
    assert key_file.read_text() == "my notes"


@pytest.mark.parametrize("content", ["", "{", '{"version": 1, "secrets": {}}'])
def test_a_foreign_vault_file_is_never_overwritten(vault, folder, content):
    folder.mkdir(parents=True)
    (folder / "vault.json").write_text(content)
    for change in (lambda: vault.put({"TOKEN": VALUE}), lambda: vault.delete("TOKEN")):
        with pytest.raises(SignetError, match="left untouched"):
            change()
    assert (folder / "vault.json").read_text() == content


def test_the_original_signets_vault_can_share_the_folder(vault, folder):
    folder.mkdir(parents=True)
    (folder / "secrets.enc").write_text("theirs")
    assert not holds_secrets(folder)
    vault.put({"TOKEN": VALUE})
    vault.delete("TOKEN")
    assert (folder / "secrets.enc").read_text() == "theirs"


PUTS = """
import sys
from pathlib import Path
from signet_mcp.settings import SecretsSettings
from signet_mcp.secrets.vault import Vault
vault = Vault(Path(sys.argv[1]), SecretsSettings(key_file=sys.argv[2], keychain=False))
for number in range(5):
    vault.put({f"{sys.argv[3]}{number}": "a-value"})
"""


def test_processes_that_start_a_vault_together_lose_nothing(vault, folder, key_file):
    writers = [subprocess.Popen([sys.executable, "-c", PUTS, folder, key_file, w]) for w in "ABCD"]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert len(values(vault)) == 20


def test_intake_sees_each_change_at_once(vault, folder, vault_settings):
    known = KnownValues(folder)
    assert known.current(vault_settings).values == ()
    vault.put({"TOKEN": VALUE, "PORT": "3000"})
    assert known.current(vault_settings).values == (VALUE,)
    assert known.current(vault_settings) is known.current(vault_settings)
    vault.put({"TOKEN": VALUE.upper()})
    assert known.current(vault_settings).values == (VALUE.upper(),)
    vault.delete("TOKEN")
    assert known.current(vault_settings).values == ()


def test_intake_is_told_of_a_missing_key_until_it_returns(vault, folder, key_file, vault_settings):
    vault.put({"TOKEN": VALUE})
    saved = key_file.rename(key_file.with_name("saved"))
    known = KnownValues(folder, retry_seconds=0)
    assert "key that sealed this vault" in known.current(vault_settings).problem
    saved.rename(key_file)
    eventually(lambda: known.current(vault_settings).problem is None)
    assert known.current(vault_settings).values == (VALUE,)


def test_intake_keeps_what_it_knew_when_the_vault_is_damaged(vault, folder, vault_settings):
    vault.put({"TOKEN": VALUE})
    known = KnownValues(folder)
    known.current(vault_settings)
    (folder / "vault.json").write_text("{")
    assert known.current(vault_settings).values == (VALUE,)
    assert "damaged" in known.current(vault_settings).problem


IMPORTS = """
import sys
from pathlib import Path
from signet_mcp.secrets.presence import holds_secrets
holds_secrets(Path("nowhere"))
print("pydantic" in sys.modules)
from signet_mcp.secrets.known_values import KnownValues, SecretsSettings
KnownValues(Path("nowhere")).current(SecretsSettings())
print([name for name in ("pydantic", "nacl", "keyring", "filelock") if name in sys.modules])
"""


def test_an_empty_vault_loads_nothing_heavy():
    printed = subprocess.check_output([sys.executable, "-c", IMPORTS], text=True)
    assert printed.splitlines() == ["False", "['pydantic']"]
