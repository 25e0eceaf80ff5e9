"""Backups, and the record of what was forgotten, which no restore may undo.

That record holds no text. It is a file beside the store, because a restore is most needed when the
store cannot be read.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import ClaimDecision
from signet_mcp.features.memory.erase import step_down_to_erase
from signet_mcp.features.transfer.log_export import (
    change_records,
    conversation_records,
    tombstone_records,
)
from signet_mcp.features.transfer.log_import import Incoming
from signet_mcp.features.transfer.log_lines import HEADER, encode, read_log
from signet_mcp.features.transfer.log_records import LogRecord, OperationRecord
from signet_mcp.schema import Reply, Request, Text
from signet_store.backups import RESTORED, write_backup
from signet_store.errors import StoreError
from signet_store.files import publish
from signet_store.knowledge_log import KnowledgeLog
from signet_sync.imports.rows import Row

AUTOMATIC = "daily"
KEPT = 3
DAY_SECONDS = 24 * 3600
# A leader is busiest as it starts.
SETTLING_SECONDS = 60


class BackupRequest(Request):
    output: args.Sentence | None = None


class BackedUp(Reply):
    path: str
    bytes: int

    def text(self) -> str:
        return f"Backed up to {self.path} ({self.bytes / 1e6:.1f} MB)"


@operation("backup", "free", "operator")
def back_up(call: Call, request: BackupRequest) -> BackedUp:
    target = backup_path(call.runtime.workspace.backups, "backup")
    if request.output:
        named = (call.caller.cwd / Path(request.output).expanduser()).resolve()
        target = named / target.name if named.is_dir() else named
        if target.exists():
            raise SignetError(f"{target} exists already. Choose another name.")
    _write(call.runtime, target)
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


def _write(runtime: Runtime, target: Path) -> None:
    try:
        write_backup(runtime.store.database, target)
    except (OSError, StoreError) as error:
        cause = error.strerror if isinstance(error, OSError) else error.__cause__
        raise SignetError(
            f"The backup {target} cannot be written ({' '.join(str(cause).split())[:200]}). "
            "Check its folder and the room on its disk."
        ) from error


JOB = "forgotten_file"


class ForgottenFile:
    def __init__(self, runtime: Runtime, knowledge: KnowledgeBase) -> None:
        self._knowledge = knowledge
        self._runtime, self._store = runtime, runtime.store
        self._path = runtime.workspace.memory / "forgotten.jsonl"
        self._written_for: object = None

    def save(self) -> None:
        with self._store.lock:
            decided = KnowledgeLog(self._store.database).decisions("forget", "recover")
            moment = (self._store.tombstones.standing, self._store.revisions.position, decided)
            if moment != self._written_for and (records := self._records(decided)):
                lines = map(encode, [HEADER, *(record.portable() for record in records)])
                publish(self._path, "".join(lines).encode())
            self._written_for = moment

    def apply_after_restore(self) -> None:
        if not self._store.meta.get(RESTORED):
            return
        if self._path.exists():
            rows = read_log(self._path.read_text("utf-8", "replace").split("\n"))
            Incoming(self._runtime, self._knowledge).accept(
                [row.fields for row in rows if isinstance(row, Row)]
            )
        self._store.meta.set(RESTORED, "")
        step_down_to_erase(self._runtime)

    def _records(self, decided: list[str]) -> list[LogRecord]:
        store = self._store
        stamps = store.revisions.of_field("forgotten_at")
        records: list[LogRecord] = [*tombstone_records(store), *conversation_records(store)]
        for row in store.evidence.fetch(number for number, _ in stamps):
            records += change_records(store, row, stamps, ["forgotten_at"])
        for entry in (self._knowledge.graph().ledger.entries[each] for each in decided):
            if isinstance(entry.body, ClaimDecision):
                wordless = entry.with_body(entry.body.redacted())
                records.append(OperationRecord(entry=wordless.model_dump(mode="json")))
        return records


def save_forgotten(runtime: Runtime, forgotten_file: ForgottenFile) -> bool:
    forgotten_file.save()
    return False


@contextmanager
def keeping_forgotten(runtime: Runtime, forgotten_file: ForgottenFile) -> Iterator[None]:
    def note(numbers: object, transition: str) -> None:
        runtime.store.database.on_commit(lambda: runtime.wake(JOB))

    forgotten_file.apply_after_restore()
    runtime.store.evidence.on_transition.append(note)
    yield
    save_forgotten(runtime, forgotten_file)


@operation("forgotten_save", "read", "admin", "restore a backup")
def save_before_restore(call: Call, request: Request, forgotten_file: ForgottenFile) -> Text:
    save_forgotten(call.runtime, forgotten_file)
    return Text(content="Saved")
