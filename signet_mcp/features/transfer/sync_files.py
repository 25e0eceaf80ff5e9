"""The state of a sync, and the identity files in it, which are replaced and never merged."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Self
from uuid import uuid4

from pydantic import BaseModel, Field

from signet_mcp.core.intake import clean, credentials_in
from signet_mcp.core.runtime import Runtime
from signet_mcp.safety.policy import scan
from signet_store.files import publish
from signet_store.store import Store
from signet_sync.decoding import decode
from signet_sync.errors import SyncError
from signet_sync.git import Exchange, digest_of, is_own, own_files, variant_of
from signet_sync.ignore import IGNORE_FILE, IgnoreRules

KEY = "sync"


class Seen(BaseModel):
    """A file as it last stood here (a digest) and there (a blob). None if it did not exist."""

    local: str | None = None
    remote: str | None = None


class SyncState(BaseModel):
    device: str = Field(default_factory=lambda: uuid4().hex[:8])
    address: str = ""
    applied: str | None = None  # The last commit whose logs are in the store.
    reader: str = ""  # A digest of the fields that were understood when the logs were read.
    kinds: list[str] = []
    positions: dict[str, int] = {}  # In each feed of outgoing records.
    files: dict[str, Seen] = {}

    @classmethod
    def load(cls, store: Store) -> Self:
        return cls.model_validate_json(store.meta.get(KEY) or "{}")

    def save(self, store: Store) -> None:
        if (text := self.model_dump_json()) != store.meta.get(KEY):
            store.meta.set(KEY, text)


INCOMING = "incoming"
_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)


def held_back(runtime: Runtime) -> dict[str, str]:
    """The files that git must not be given, each with the reason; "" if the user asked for it."""
    root = runtime.workspace.root
    rules = IgnoreRules(root / IGNORE_FILE)
    reasons = {}
    for name in own_files(root):
        if rules.ignores(Path(name)):
            reasons[name] = ""
        elif removed := credentials_in(runtime, _text(_read(root / name))):
            reasons[name] = f"{name} stays here, as it holds: {', '.join(sorted(set(removed)))}."
    return reasons


def pull_files(
    runtime: Runtime, exchange: Exchange, remote: Mapping[str, str], seen: dict[str, Seen]
) -> list[str]:
    """Write what changed there. Returns the names."""
    root, changed = runtime.workspace.root, []
    rules = IgnoreRules(root / IGNORE_FILE)
    for name in sorted({*remote, *seen}):
        before = seen.get(name, Seen())
        if remote.get(name) == before.remote or not is_own(root, name) or rules.ignores(Path(name)):
            continue
        theirs = next(exchange.read([remote[name]])) if name in remote else None
        seen[name] = Seen(local=_take(runtime, name, theirs, before.local), remote=remote.get(name))
        changed.append(name)
    return changed


def files_to_push(runtime: Runtime, seen: Mapping[str, Seen]) -> dict[str, bytes | None]:
    root = runtime.workspace.root
    names = {name for name in (*own_files(root), *seen) if is_own(root, name)}
    contents = {name: _read(root / name) for name in sorted(names - set(held_back(runtime)))}
    return {n: c for n, c in contents.items() if digest(c) != seen.get(n, Seen()).local}


def set_aside(root: Path) -> list[Path]:
    """Other versions that wait for a person."""
    patterns = ("*.conflict-*", f"*.{INCOMING}.md", f"{IGNORE_FILE}.{INCOMING}")
    folders = [root, *root.glob("agents/*")]
    return sorted(path for folder in folders for each in patterns for path in folder.glob(each))


def digest(content: bytes | None) -> str | None:
    return None if content is None else digest_of(content)


def _take(runtime: Runtime, name: str, theirs: bytes | None, agreed: str | None) -> str | None:
    """Returns the digest that the local file is to be compared with from now on."""
    root = runtime.workspace.root
    ours = _read(root / name)
    is_edited = ours is not None and digest(ours) != agreed
    if theirs == ours:
        return digest(ours)
    if theirs is None:
        if not is_edited:  # Otherwise the edit outlives the deletion, and is pushed.
            (root / name).unlink()
        return None
    text = _text(theirs)
    if credentials_in(runtime, text):
        theirs = f"{clean(runtime, text)}\n".encode()
    if ".conflict-" not in name and (scan(text) or _CONFLICT_MARKER.search(text)):
        _write(root / variant_of(name, INCOMING), theirs)
        return agreed
    if ours and is_edited:
        _write(root / variant_of(name, f"conflict-{digest_of(ours)[:8]}"), ours)
    _write(root / name, theirs)
    return digest(theirs)


def _text(content: bytes | None) -> str:
    try:
        return decode(content or b"")
    except SyncError:
        return (content or b"").decode(errors="replace")


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    publish(path.resolve(), content)
