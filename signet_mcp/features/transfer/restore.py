"""Putting a backup back. This runs in the client, which takes the store's lock for itself."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.backup import backup_path
from signet_mcp.settings_file import SettingsFile
from signet_mcp.text import counted
from signet_mcp.transport.client import Answer, LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace
from signet_store.backups import prepare_restore, swap_in
from signet_store.errors import StoreError
from signet_store.lock import StoreLock

ATTEMPTS = 20
OPENING_SECONDS = 600


def list_backups(workspace: Workspace) -> list[Path]:
    """Newest first."""
    return sorted(workspace.backups.glob("*.duckdb"), key=lambda path: -path.stat().st_mtime)


def choose_backup(workspace: Workspace, named: Path | None) -> Path:
    if named is None:
        # What an earlier restore set aside may be the very store that was damaged.
        taken = [path for path in list_backups(workspace) if not path.name.startswith("replaced")]
        if not taken:
            raise SignetError(f"There is no backup in {workspace.backups}. Name a file.")
        return taken[0]
    for path in (named, workspace.backups / named):
        if path.is_file():
            return path.resolve()
    raise SignetError(f"There is no file {named}. `signet restore --list` shows the backups.")


def restore(leader: LeaderClient, backup: Path) -> Answer:
    workspace = leader.workspace
    workspace.create()
    if SettingsFile(workspace.settings_file).read().frozen:
        raise SignetError("Memory is frozen. Thaw it with `signet config set frozen false`.")
    kept = backup_path(workspace.backups, "replaced")
    try:
        with tempfile.TemporaryDirectory(
            dir=workspace.memory, prefix=".restore.", suffix=".tmp"
        ) as folder:
            _check(backup, draft := Path(folder) / workspace.database.name)
            with suppress(SignetError):  # With a damaged store, the file stands as it last was.
                if workspace.database.exists():
                    leader.call("forgotten_save", timeout=OPENING_SECONDS)
            with _holding_lock(workspace):
                was_kept = swap_in(draft, workspace.database, kept)
    except OSError as error:
        raise SignetError(f"Nothing was restored ({error}). Mend that and try again.") from error
    counts = leader.call("status", timeout=OPENING_SECONDS).result["counts"]
    text = f"Restored {counted(counts['memory'], 'memory', 'memories')} from {backup}."
    result = {"restored": str(backup), "kept": str(kept) if was_kept else None, "counts": counts}
    text += f" What it replaced is in {kept}." * was_kept
    decisions = leader.call("restore_outcome").result["decisions"]
    lines = [text, "Whatever was forgotten or erased since the backup stays so.", *decisions]
    return Answer(result | {"carried_over": decisions}, "\n".join(lines))


def _check(backup: Path, draft: Path) -> None:
    try:
        prepare_restore(backup, draft)
    except StoreError as error:
        fault = "is from a newer Signet" if error.__cause__ is None else "is damaged, or no backup"
        raise SignetError(
            f"{backup} {fault}, so nothing was changed. `signet restore --list` shows others."
        ) from error


@contextmanager
def _holding_lock(workspace: Workspace) -> Iterator[None]:
    with closing(StoreLock(workspace.memory)) as lock:
        for _ in range(ATTEMPTS):
            stop_leader(workspace)
            if lock.try_acquire():
                yield
                return
    raise SignetError("Other programs keep starting a leader. Close them, then restore again.")
