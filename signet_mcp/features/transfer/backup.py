"""Taking backups, on request and daily."""

import time
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.schema import Reply, Request
from signet_store.backups import is_current_backup, write_backup
from signet_store.errors import StoreError
from signet_sync.paths import expanded

AUTOMATIC = "daily"
KEPT = 3
DAY_SECONDS = 24 * 3600
# A leader is busiest as it starts.
SETTLING_SECONDS = 60


class BackupRequest(Request):
    output: args.Sentence | None = None
    # Chosen by the caller and kept in the backup, so that a retry recognises its own file.
    token: args.Name | None = None


class BackedUp(Reply):
    path: str
    bytes: int

    def text(self) -> str:
        return f"Backed up to {self.path} ({self.bytes / 1e6:.1f} MB)"


@operation("backup", "free", "admin", "take a backup, which holds every agent's text")
def back_up(call: Call, request: BackupRequest) -> BackedUp:
    target = backup_path(call.runtime.workspace.backups, "backup")
    if request.output:
        named = (call.caller.cwd / expanded(request.output)).resolve()
        target = named / target.name if named.is_dir() else named
    if not target.exists():
        _write(call.runtime, target, request.token)
    elif not is_current_backup(call.store.database, target, request.token):
        raise SignetError(f"{target} exists already. Choose another name.")
    return BackedUp(path=str(target), bytes=target.stat().st_size)


def back_up_daily(runtime: Runtime) -> bool:
    folder = runtime.workspace.backups
    if runtime.activity.uptime() < SETTLING_SECONDS or not len(runtime.store.catalog.rows):
        return False
    earlier = sorted(folder.glob(f"{AUTOMATIC}-*.duckdb"))
    # Not just the last by name: that one may be from a day when the clock was ahead.
    if all(abs(time.time() - each.stat().st_mtime) > DAY_SECONDS for each in earlier):
        _write(runtime, backup_path(folder, AUTOMATIC))
        for old in earlier[: 1 - KEPT]:
            old.unlink()
    return False


def backup_path(folder: Path, label: str) -> Path:
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder / f"{label}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.duckdb"


def _write(runtime: Runtime, target: Path, token: str | None = None) -> None:
    try:
        write_backup(runtime.store.database, target, token)
    except (OSError, StoreError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.__cause__
        raise SignetError(
            f"The backup {target} cannot be written ({' '.join(str(cause).split())[:200]}). "
            "Check its folder and the room on its disk."
        ) from error
