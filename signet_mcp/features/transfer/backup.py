"""A record of what has been forgotten, kept beside the store so that no restore can undo it.

It holds no text. It is a file because a restore is most needed when the store cannot be read.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from signet_mcp.erasure.adopting import step_down_to_erase
from signet_mcp.knowledge.entries import Decision
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.operation import Call, Request, Text, operation
from signet_mcp.runtime import Runtime
from signet_mcp.transfer.log.incoming import Incoming
from signet_mcp.transfer.log.lines import HEADER, encode, read_log
from signet_mcp.transfer.log.outgoing import change_records, conversation_records, tombstone_records
from signet_mcp.transfer.log.records import LogRecord, OperationRecord
from signet_store.backups import RESTORED
from signet_store.files import publish
from signet_store.knowledge_log import KnowledgeLog
from signet_sync.imports.rows import Row

JOB = "forgotten_file"


class ForgottenFile:
    def __init__(self, runtime: Runtime) -> None:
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
            Incoming(self._runtime).accept([row.fields for row in rows if isinstance(row, Row)])
        self._store.meta.set(RESTORED, "")
        step_down_to_erase(self._runtime)

    def _records(self, decided: list[str]) -> list[LogRecord]:
        store = self._store
        stamps = store.revisions.of_field("forgotten_at")
        records: list[LogRecord] = [*tombstone_records(store), *conversation_records(store)]
        for row in store.evidence.fetch(number for number, _ in stamps):
            records += change_records(store, row, stamps, ["forgotten_at"])
        for entry in (graph_of(self._runtime).ledger.entries[each] for each in decided):
            if isinstance(entry.body, Decision):
                wordless = entry.with_body(entry.body.redacted())
                records.append(OperationRecord(entry=wordless.model_dump(mode="json")))
        return records


def save_forgotten(runtime: Runtime) -> bool:
    runtime.shared(ForgottenFile).save()
    return False


@contextmanager
def keeping_forgotten(runtime: Runtime) -> Iterator[None]:
    def note(numbers: object, transition: str) -> None:
        runtime.store.database.on_commit(lambda: runtime.wake(JOB))

    runtime.shared(ForgottenFile).apply_after_restore()
    runtime.store.evidence.on_transition.append(note)
    yield
    save_forgotten(runtime)


@operation("forgotten_save", "read")
def save_before_restore(call: Call, request: Request) -> Text:
    save_forgotten(call.runtime)
    return Text(content="Saved")
