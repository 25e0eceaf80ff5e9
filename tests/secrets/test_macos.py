"""The calls that are made on macOS only, against stand-ins for the system."""

import ctypes
import fcntl
import os
from types import SimpleNamespace

import keyring
import pytest
from keyring.backends import macOS
from keyring.errors import KeyringError

from signet_mcp.secrets import keychain_helper
from signet_mcp.secrets.presence import VAULT_FILE

F_FULLFSYNC = 51


def test_a_locked_keychain_prompts_only_when_somebody_is_there(monkeypatch):
    class Locked(macOS.Keyring):
        priority, may_prompt = 5, True

        def get_password(self, service, username):
            if not self.may_prompt:
                raise KeyringError("Can't get password from keychain: (-25308, 'Unknown Error')")
            return "given after a prompt"

    def allow(allowed):
        keychain.may_prompt = allowed.value

    keychain, security = Locked(), SimpleNamespace(SecKeychainSetUserInteractionAllowed=allow)
    monkeypatch.setattr(keyring.core, "_keyring_backend", keychain)
    monkeypatch.setattr(ctypes, "CDLL", lambda path: security)

    assert keychain_helper.answer("vault", None, may_prompt=True)["key"] == "given after a prompt"
    with pytest.raises(KeyringError) as refusal:
        keychain_helper.answer("vault", None, may_prompt=False)
    assert "it is locked" in keychain_helper.reason_for(refusal.value)


@pytest.mark.parametrize("is_supported", [True, False])
def test_the_vault_and_its_key_are_flushed_as_far_as_the_filesystem_can(
    vault, folder, key_file, monkeypatch, is_supported
):
    full, plain = set(), set()

    def control(descriptor, command):
        assert command == F_FULLFSYNC
        if not is_supported:
            raise OSError("Operation not supported")
        full.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", F_FULLFSYNC, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda descriptor: plain.add(os.fstat(descriptor).st_ino))
    vault.put({"TOKEN": "plum-orchard-4471"})

    written = {path.stat().st_ino for path in (key_file, folder, folder / VAULT_FILE)}
    assert written <= (full if is_supported else plain)
