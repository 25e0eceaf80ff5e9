"""What a source on a service is lent: its token, and the text that it gave before."""

import os
from collections.abc import Mapping, Sequence
from functools import partial

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import deliverable_text
from signet_mcp.errors import SignetError
from signet_store.sources import SourceRecord, SourceTable
from signet_sync.sources.remote import Access, LinkedToken
from signet_sync.sources.source import SourceUnavailable


def access_for(
    runtime: Runtime, record: SourceRecord, variables: Mapping[str, str], full: bool
) -> Access:
    return Access(
        secret=partial(_secret, runtime, record.secret),
        stored=partial(_stored, runtime, record.id),
        environment={**os.environ, **variables},
        api_url=record.api_url,
        full=full,
    )


def _secret(runtime: Runtime, chosen: str | None, usual: Sequence[str]) -> str | None:
    from signet_mcp.secrets.vault import Vault, unknown_secret  # It loads libsodium.

    vault = Vault(runtime.workspace.secrets, runtime.settings.secrets, attended=False)
    try:
        entries, linked = vault.entries(), vault.linked_names()
        free = (name for name in usual if name in entries and not entries[name].allow)
        if (name := chosen or min(free, key=linked.__contains__, default=None)) is None:
            return None
        if name in linked:
            raise (SourceUnavailable if chosen else LinkedToken)(
                f"{name} is a link to a password manager, which cannot be opened in the "
                "background. Store a token with `signet secret put NAME`, and add the source "
                "with --secret NAME."
            )
        if (secret := vault.unseal().get(name)) is None:
            raise unknown_secret(name)
    except SignetError as error:
        raise SourceUnavailable(f"The source's token cannot be read. {error}") from error
    if secret.allow:
        raise SourceUnavailable(
            f"{name} is for certain programs only. Give the source a token of its own."
        )
    return secret.value.strip()


def _stored(runtime: Runtime, source: str, keys: Sequence[str]) -> dict[str, str]:
    texts: dict[str, list[str]] = {}
    with runtime.store.lock:
        owners = SourceTable(runtime.store.database).chunks_of(source, keys)
        for row in runtime.store.evidence.fetch(owners):
            if row.state == "active":  # What is read here may be written into another row.
                text = deliverable_text(runtime.store, row)
                texts.setdefault(owners[row.number], []).append(text)
    return {key: "\n\n".join(parts) for key, parts in texts.items()}
