"""Naming a conversation, and keeping one out. Standard library only: hooks import it."""

import hashlib
from pathlib import Path

from signet_mcp.workspace import Workspace


def conversation_id(harness: str, session_key: str, thread: str = "") -> str:
    name = "\x1f".join([harness, session_key, thread]).encode(errors="replace")
    return hashlib.sha256(name).hexdigest()[:20]


def mark_bypassed(workspace: Workspace, harness: str, session_key: str) -> None:
    """Leave word for the watcher, which cannot see a harness's SIGNET_BYPASS. Needs no leader."""
    if workspace.memory.is_dir():
        marker = bypass_marker(workspace, conversation_id(harness, session_key))
        marker.parent.mkdir(mode=0o700, exist_ok=True)
        marker.touch()


def bypass_marker(workspace: Workspace, conversation: str) -> Path:
    return workspace.memory / "bypassed" / conversation
