"""Putting, importing, linking, listing and deleting secrets. None returns a value."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.schema import Record, Reply, Timestamp
from signet_mcp.secrets.env_file import read_env_file
from signet_mcp.secrets.known_values import SHORTEST_RECOGNISED
from signet_mcp.secrets.launch import allowed_program, fetch_linked
from signet_mcp.secrets.managers import check_reference
from signet_mcp.secrets.vault import Vault
from signet_mcp.settings_file import SettingsFile
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace

WORD = re.compile(r"[A-Za-z][a-z]{5,13}")


class Listed(Record):
    name: str
    allow: list[str]
    updated_at: Timestamp
    linked: bool | None = None


class SecretList(Reply):
    secrets: list[Listed]

    def text(self) -> str:
        lines = [
            secret.name
            + (" (linked)" if secret.linked else "")
            + (f" (only for {', '.join(secret.allow)})" if secret.allow else "")
            for secret in self.secrets
        ]
        return "\n".join(lines) or "The vault is empty. Add to it with `signet secret put NAME`."


class Kept(Reply):
    stored: list[str]
    replaced: list[str]
    warnings: list[str]

    def text(self) -> str:
        lines = [f"{'Replaced' if n in self.replaced else 'Stored'} {n}" for n in self.stored]
        return "\n".join([*lines, *self.warnings])


class Linked(Reply):
    linked: str
    replaced: bool
    warnings: list[str]

    def text(self) -> str:
        done = f"Linked {self.linked}" + (", in place of what it held" if self.replaced else "")
        return "\n".join([done, *self.warnings])


class Deleted(Reply):
    deleted: str

    def text(self) -> str:
        return f"Deleted {self.deleted}"


def open_vault(workspace: Workspace) -> Vault:
    return Vault(workspace.secrets, SettingsFile(workspace.settings_file).read().secrets)


def list_secrets(vault: Vault) -> SecretList:
    linked = dict.fromkeys(vault.linked_names(), True)
    return SecretList(
        secrets=[
            Listed(
                name=name, allow=entry.allow, updated_at=entry.updated_at, linked=linked.get(name)
            )
            for name, entry in vault.entries().items()
        ]
    )


def put_secret(vault: Vault, name: str, entered: str, allow: Sequence[str]) -> Kept:
    """`echo` ends a one-line value with a newline. A key file's last newline belongs to it."""
    line = entered.rstrip("\r\n")
    return _keep(vault, {name: entered if "\n" in line else line}, allow, [])


def import_secrets(vault: Vault, path: Path, names: Sequence[str], allow: Sequence[str]) -> Kept:
    found = read_env_file(path)
    if missing := [name for name in names if name not in found.values]:
        raise SignetError(f"{path} gives no value for {missing[0]!r}. Check the name.")
    if not found.values:
        raise SignetError(f"{path} has no NAME=value line, so nothing was imported. Check it.")
    values = {name: found.values[name] for name in names or found.values}
    return _keep(vault, values, allow, found.warnings)


def link_secret(
    vault: Vault, name: str, reference: str, allow: Sequence[str], *, by_person: bool
) -> Linked:
    """The link is tried once, while someone is there to mend it, and kept in any case."""
    if not by_person:
        raise SignetError(
            "Only a person can link a secret. Ask the user to run this command at a terminal."
        )
    reference = reference.strip().strip('"')  # 1Password's app copies it with quotes.
    check_reference(reference)
    replaced = vault.link(name, reference, [allowed_program(program) for program in allow])
    try:
        fetch_linked(vault, name)
    except SignetError as error:
        return Linked(linked=name, replaced=bool(replaced), warnings=[str(error)])
    return Linked(linked=name, replaced=bool(replaced), warnings=[])


def with_earlier_copies(kept: Kept, leader: LeaderClient) -> Kept:
    """Warn of stored text that holds a vault value. The secret is kept whatever the leader says."""
    if leader.workspace.database.exists():
        try:
            warning = leader.call("secret_earlier_copies").text
        except SignetError as error:
            warning = f"Memory was not searched for earlier copies. {error}"
        kept.warnings += [warning] if warning else []
    return kept


def delete_secret(vault: Vault, name: str) -> Deleted:
    vault.delete(name)
    return Deleted(deleted=name)


def _keep(vault: Vault, values: Mapping[str, str], allow: Sequence[str], notes: list[str]) -> Kept:
    replaced = vault.put(values, [allowed_program(program) for program in allow])
    return Kept(stored=list(values), replaced=replaced, warnings=[*notes, *_cautions(values)])


def _cautions(values: Mapping[str, str]) -> list[str]:
    cautions = []
    if short := [n for n, value in values.items() if len(value.strip()) < SHORTEST_RECOGNISED]:
        cautions.append(
            f"Under {SHORTEST_RECOGNISED} characters, so not removed from memories: "
            f"{', '.join(short)}."
        )
    if words := [name for name, value in values.items() if WORD.fullmatch(value)]:
        cautions.append(
            f"An ordinary word? It will be removed from every new memory: {', '.join(words)}. "
            "Delete any that is not a secret."
        )
    return cautions
