"""Syncing or removing sources from a client, a slice to a call, and adding up what happened."""

import os
from collections.abc import Callable
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.text import counted
from signet_mcp.transport.client import Answer, LeaderClient

# One slice may be a single very large document.
SLICE_DEADLINE_SECONDS = 600
OUTCOMES = ("indexed", "removed", "failed", "unchanged")
# `source add` waits for this many commits or posts, the newest, and leaves the rest to the leader.
ITEMS_WAITED_FOR = 2000
MOST_SKIPPED_NAMED = 5
TOKEN_VARIABLES = ("GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")


def token_variables() -> dict[str, str]:
    """The leader may have been started by a harness, which hides this shell's variables."""
    return {name: value for name in TOKEN_VARIABLES if (value := os.environ.get(name))}


def sync_sources(
    leader: LeaderClient,
    names: list[str],
    on_progress: Callable[[str], None],
    most_items: int | None = None,
    full: bool = False,
) -> Answer:
    """With several, one that is unavailable stops no other."""
    files: list[dict[str, Any]] = []
    skipped: list[str] = []
    notes: list[str] = []
    counts, remaining = dict.fromkeys(OUTCOMES, 0), 0
    for name in names:
        try:
            last = _sync(leader, name, files, on_progress, most_items, full)
        except SignetError as error:
            if len(names) == 1:
                raise
            files.append({"path": name, "outcome": "failed", "cause": str(error)})
            last = {"failed": 1}
        counts = {outcome: count + last.get(outcome, 0) for outcome, count in counts.items()}
        skipped += last.get("skipped", [])
        remaining += 0 if last.get("remote") else last.get("remaining", 0)
        notes += _notes(last)
    lines = [*map(_line, files), *_skipped_lines(skipped), *notes]
    if remaining:
        lines.append(f"{remaining:,} more are being read in the background: `signet source list`.")
    lines.append(", ".join(f"{count:,} {outcome}" for outcome, count in counts.items()))
    result = {"sources": names, **counts, "files": files, "skipped": skipped}
    return Answer(result | {"remaining": remaining, "notes": notes}, "\n".join(lines))


def remove_source(leader: LeaderClient, name: str, on_progress: Callable[[str], None]) -> Answer:
    while True:
        arguments = {"source": name, "partly": True}
        answer = leader.call("source_remove", arguments, timeout=SLICE_DEADLINE_SECONDS)
        if not answer.result.get("remaining"):
            return answer
        name = answer.result["id"]
        on_progress(answer.text)


def _sync(
    leader: LeaderClient,
    name: str,
    files: list[dict[str, Any]],
    on_progress: Callable[[str], None],
    most_items: int | None,
    full: bool,
) -> dict[str, Any]:
    """Adds to `files`, and returns the leader's last word on the sweep."""
    before, seen = len(files), None
    while True:
        arguments = {"source": name, "seen": seen, "full": full, "variables": token_variables()}
        progress, text = leader.call("source_sync", arguments, timeout=SLICE_DEADLINE_SECONDS)
        files += progress["files"]
        has_more = progress["remaining"] or progress["reading"]
        if not has_more or (most_items and progress["indexed"] >= most_items):
            return progress
        seen = len(files) - before
        on_progress(text)


def _notes(progress: dict[str, Any]) -> list[str]:
    """What a service has left unread."""
    notes = list(progress.get("problems", []))
    if until := progress.get("limited_until"):
        notes.append(f"The service's rate limit has been reached. Reading goes on at {until}.")
    elif progress.get("remote") and progress["reading"]:
        notes.append("The rest is being read in the background: `signet source list`.")
    return notes


def _line(file: dict[str, Any]) -> str:
    detail = counted(file["chunks"], "chunk") if "chunks" in file else file.get("cause")
    return f"{file['outcome']:<8} {file['path']}" + (f": {detail}" if detail else "")


def _skipped_lines(skipped: list[str]) -> list[str]:
    lines = [f"{'skipped':<8} {path}: installed or generated files" for path in skipped]
    if len(skipped) > MOST_SKIPPED_NAMED:
        more = len(skipped) - MOST_SKIPPED_NAMED
        lines[MOST_SKIPPED_NAMED:] = [f"{'skipped':<8} {more:,} more, which --json lists"]
    advice = "To index a skipped folder, put a line such as `!node_modules/` in a .sigignore."
    return [*lines, advice] if lines else []
