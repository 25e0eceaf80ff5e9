"""Putting, listing, deleting and unsealing secrets."""

import base64
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from nacl.exceptions import CryptoError
from nacl.secret import Aead

from signet_mcp.errors import SignetError
from signet_mcp.secrets.keychain import SESSION_BUS
from signet_mcp.secrets.master_key import MasterKeys
from signet_mcp.secrets.vault_file import (
    Contents,
    KeyReference,
    SealedSecret,
    changing,
    read_contents,
    write_contents,
)
from signet_mcp.settings import SecretsSettings

NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
MAX_VALUE_BYTES = 64 * 1024


@dataclass(frozen=True)
class Secret:
    value: str = field(repr=False)
    allow: Sequence[str]


class Vault:
    def __init__(self, folder: Path, settings: SecretsSettings, *, attended: bool = True) -> None:
        self.settings = settings
        self._folder = folder
        self._keys = MasterKeys(folder, settings, attended)
        self._found: dict[str, bytes] = {}

    def entries(self) -> dict[str, SealedSecret]:
        """Every secret and link, still sealed, by name. Needs no key."""
        contents = read_contents(self._folder)
        return dict(sorted((contents.secrets | contents.links).items())) if contents else {}

    def linked_names(self) -> set[str]:
        contents = read_contents(self._folder)
        return set(contents.links) if contents else set()

    def put(self, values: Mapping[str, str], allow: Sequence[str] = ()) -> list[str]:
        """Store all of `values` or none, and return the names whose value was replaced.

        Without `allow`, a replaced secret keeps its programs: rotating never widens its use.
        """
        for name, value in values.items():
            check_name(name)
            check_value(name, value)
        return self._keep(values, allow, linked=False)

    def link(self, name: str, reference: str, allow: Sequence[str] = ()) -> list[str]:
        """As `put`, for a reference to a value in a password manager."""
        check_name(name)
        return self._keep({name: reference}, allow, linked=True)

    def delete(self, name: str) -> None:
        """Needs no key, so a vault whose key is lost can still be emptied."""
        check_name(name)
        with changing(self._folder) as contents:
            if contents is None or _take_out(contents, name) is None:
                raise unknown_secret(name)
            write_contents(self._folder, contents)

    def unseal(self) -> dict[str, Secret]:
        """Every secret in the clear: for a command's environment and for redaction only."""
        return self._opened(linked=False)

    def links(self) -> dict[str, Secret]:
        """Every link, with its reference as the value."""
        return self._opened(linked=True)

    def _keep(self, values: Mapping[str, str], allow: Sequence[str], *, linked: bool) -> list[str]:
        with changing(self._folder) as found:
            key, contents = (self._key(found.key), found) if found else self._start()
            earlier = {name: _take_out(contents, name) for name in values}
            for name, value in values.items():
                kept = old.allow if (old := earlier[name]) else []
                sealed = _seal(key, _label(name, linked), Secret(value, allow or kept))
                (contents.links if linked else contents.secrets)[name] = sealed
            if contents.key.source == "keychain":
                contents.key.session_bus = os.environ.get(SESSION_BUS, contents.key.session_bus)
            write_contents(self._folder, contents)
        return [name for name in values if earlier[name]]

    def _opened(self, *, linked: bool) -> dict[str, Secret]:
        contents = read_contents(self._folder)
        if contents is None:
            return {}
        key = self._key(contents.key)
        entries = contents.links if linked else contents.secrets
        return {name: _unseal(key, _label(name, linked), each) for name, each in entries.items()}

    def _key(self, reference: KeyReference) -> bytes:
        if reference.fingerprint not in self._found:
            self._found[reference.fingerprint] = self._keys.find(reference)
        return self._found[reference.fingerprint]

    def _start(self) -> tuple[bytes, Contents]:
        key, reference = self._keys.provide()
        return key, Contents(format="signet-vault-1", key=reference, secrets={})


def unknown_secret(name: str) -> SignetError:
    if name.startswith(("op://", "bw://")):
        return SignetError(
            "Only a linked item can be used, by its name. Ask the user to run "
            "`signet secret link NAME REFERENCE` at a terminal."
        )
    return SignetError(
        f"No secret is named {name!r}. List the names with `signet secret list` or secret_list."
    )


def check_name(name: str) -> None:
    # The message leaves the name out: a bad one is often a value in the wrong place.
    if not NAME.fullmatch(name):
        raise SignetError(
            "A secret's name is up to 128 letters, digits, '_', '.' and '-'. "
            "Give the name alone, such as GITHUB_TOKEN, without its value."
        )


def check_value(name: str, value: str) -> None:
    if not value.strip():
        raise SignetError(f"The value of {name} is empty. Give a value.")
    if re.search("[\0\ud800-\udfff]", value):
        raise SignetError(f"The value of {name} is not UTF-8 text. Store it in base64.")
    if len(value.encode()) > MAX_VALUE_BYTES:
        raise SignetError(f"The value of {name} is over the limit of 64 kB. Keep it in a file.")


def _take_out(contents: Contents, name: str) -> SealedSecret | None:
    return contents.secrets.pop(name, None) or contents.links.pop(name, None)


def _label(name: str, linked: bool) -> str:
    """What an entry is sealed under. Editing the file cannot turn a value into a link."""
    return f"the link {name}" if linked else name


def _seal(key: bytes, name: str, secret: Secret) -> SealedSecret:
    ciphertext = Aead(key).encrypt(secret.value.encode(), _binding(name, secret.allow))
    return SealedSecret(
        ciphertext=base64.b64encode(ciphertext).decode(),
        allow=list(secret.allow),
        updated_at=datetime.now(UTC).replace(microsecond=0),
    )


def _unseal(key: bytes, name: str, sealed: SealedSecret) -> Secret:
    try:
        value = Aead(key).decrypt(base64.b64decode(sealed.ciphertext), _binding(name, sealed.allow))
    except (CryptoError, ValueError):
        raise SignetError(
            f"The vault's entry for {name} was altered or damaged. Delete it, then put it again."
        ) from None
    return Secret(value.decode(), sealed.allow)


def _binding(name: str, allow: Sequence[str]) -> bytes:
    """Editing the file can neither rename a value nor widen the programs it is tied to."""
    return json.dumps([name, *allow]).encode()
