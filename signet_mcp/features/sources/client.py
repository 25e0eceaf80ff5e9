"""Syncing sources to the end from a client, a slice to a call, and adding up what happened."""

from collections.abc import Callable
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.text import counted
from signet_mcp.transport.client import Answer, LeaderClient

# One slice may be a single very large document.
SLICE_DEADLINE_SECONDS = 600


def sync_sources(
    leader: LeaderClient, names: list[str], on_progress: Callable[[str], None]
) -> Answer:
    """With several, one that is unavailable stops no other."""
    files: list[dict[str, Any]] = []
    unchanged = 0
    for name in names:
        try:
            unchanged += _sync(leader, name, files, on_progress)
        except SignetError as error:
            if len(names) == 1:
                raise
            files.append({"path": name, "outcome": "failed", "cause": str(error)})
    counts = {o: sum(f["outcome"] == o for f in files) for o in ("indexed", "removed", "failed")}
    counts["unchanged"] = unchanged
    summary = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
    return Answer(
        {"sources": names, **counts, "files": files}, "\n".join([*map(_line, files), summary])
    )


def _sync(
    leader: LeaderClient, name: str, files: list[dict[str, Any]], on_progress: Callable[[str], None]
) -> int:
    before, seen = len(files), None
    while True:
        arguments = {"source": name, "seen": seen}
        progress, text = leader.call("source_sync", arguments, timeout=SLICE_DEADLINE_SECONDS)
        files += progress["files"]
        if not progress["remaining"]:
            return int(progress["unchanged"])
        seen = len(files) - before
        on_progress(text)


def _line(file: dict[str, Any]) -> str:
    detail = counted(file["chunks"], "chunk") if "chunks" in file else file.get("cause")
    return f"{file['outcome']:<8} {file['path']}" + (f": {detail}" if detail else "")
