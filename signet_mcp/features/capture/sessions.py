"""Naming a conversation, and keeping one out. Standard library only: hooks import it."""

import hashlib
from collections.abc import Iterable

from signet_mcp.workspace import Workspace

_BYPASSED = "bypassed"


def conversation_id(harness: str, session_key: str, thread: str = "") -> str:
    name = "\x1f".join([harness, session_key, thread]).encode(errors="replace")
    return hashlib.sha256(name).hexdigest()[:20]


def mark_bypassed(workspace: Workspace, harness: str, session_key: str) -> None:
    """Leave word for the watcher, which cannot see a harness's SIGNET_BYPASS. Needs no leader."""
    if workspace.memory.is_dir():
        folder = workspace.memory / _BYPASSED
        folder.mkdir(mode=0o700, exist_ok=True)
        (folder / conversation_id(harness, session_key)).touch()


def bypassed_among(workspace: Workspace, conversations: Iterable[str]) -> set[str]:
    folder = workspace.memory / _BYPASSED
    return {id for id in conversations if (folder / id).exists()} if folder.is_dir() else set()
