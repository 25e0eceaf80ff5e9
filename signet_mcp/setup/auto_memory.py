"""Offering to import the notes that Claude Code has kept for itself, each to its own project."""

import shlex
from collections.abc import Callable
from contextlib import suppress

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.import_client import import_file
from signet_mcp.text import counted
from signet_mcp.transport.client import Answer, LeaderClient
from signet_sync.errors import SyncError
from signet_sync.harnesses.installation import Installation
from signet_sync.imports.auto_memory import AutoMemory, find_auto_memories


def offer_auto_memory(
    leader: LeaderClient,
    connected: list[Installation],
    say: Callable[[str], None],
    agrees: Callable[[str], bool],
) -> None:
    """Only folders that hold something new are offered, so running setup again stays quiet."""
    roots = [each.transcript_root for each in connected if each.name == "claude-code"]
    found = [each for root in roots for each in find_auto_memories(root)]
    for unknown in (each for each in found if each.project is None):
        command = f"signet import memories {shlex.quote(str(unknown.folder))} --project NAME"
        say(f"Claude Code has memories of a folder that is gone. To import them, run `{command}`.")
    counts = {each: _count_new(leader, each) for each in found if each.project}
    if not (offered := [each for each, count in counts.items() if count]):
        return
    notes, projects = counted(sum(counts.values()), "note"), counted(len(offered), "project")
    say(f"Found Claude Code's auto-memory: {notes} in {projects}.")
    if agrees("Import them, so that every harness has them?"):
        for each in offered:
            say(f"  {each.project}: {_import(leader, each, dry_run=False).text}")
        return
    say("  To import them later, run `signet setup` again, or:")
    for each in offered:
        words = ["signet", "import", "memories", str(each.folder), "--project", str(each.project)]
        say(f"  {shlex.join(words)}")


def _count_new(leader: LeaderClient, found: AutoMemory) -> int:
    with suppress(SignetError, SyncError):  # A folder with nothing to import.
        return int(_import(leader, found, dry_run=True).result["imported"])
    return 0


def _import(leader: LeaderClient, found: AutoMemory, dry_run: bool) -> Answer:
    defaults = {"project": str(found.project)}
    return import_file(leader, found.folder, defaults, None, dry_run, lambda line: None)
