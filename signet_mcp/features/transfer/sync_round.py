"""One round of sync: pull the logs and files that are new, then push what the remote lacks."""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Any
from uuid import uuid4

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import unforgotten
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import LogEntry
from signet_mcp.features.transfer import sync_files
from signet_mcp.features.transfer.log_export import Outgoing
from signet_mcp.features.transfer.log_import import Incoming, merge_twins
from signet_mcp.features.transfer.log_lines import HEADER, encode, read_log
from signet_mcp.features.transfer.log_records import MODELS
from signet_mcp.features.transfer.sync_files import Seen, SyncState
from signet_mcp.json_limits import require_sound
from signet_store.meta import PushedRecords
from signet_store.records import Kind
from signet_sync.git import LOGS, Exchange
from signet_sync.imports.rows import Row

BATCH = 200
# One commit holds about this much, so that a first sync of a large store needs little memory.
COMMIT_CHARACTERS = 16_000_000
# These are small and have no order of their own, so they are offered whole each time.
UNORDERED_FEEDS = ("scopes", "tombstones", "conversations")
# Left out when logs are read again, or they would undo what was changed here since.
SCOPE_RECORDS = ("agent", "project")

Portable = Mapping[str, Any]


class Round:
    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, exchange: Exchange, counts: Counter[str]
    ) -> None:
        self._knowledge = knowledge
        self._runtime, self._store, self._exchange = runtime, runtime.store, exchange
        self._counts = counts
        self._travelled = PushedRecords(runtime.store.database)
        self._state = SyncState.load(runtime.store)
        self._tip = exchange.fetch()

    def run(self) -> None:
        """Raises Overtaken if another machine pushed meanwhile. Any step is safe to repeat."""
        self._start_over_if_remote_changed()
        if self._state.applied and self._state.reader != _reader():
            # An older release dropped the fields and entries that it did not know.
            self._pull_logs(None, self._state.applied, skipping=SCOPE_RECORDS)
        self._state.reader = _reader()
        if self._tip != self._state.applied:
            self._pull_logs(self._state.applied, str(self._tip))
            remote = self._exchange.files(self._tip)
            pulled = sync_files.pull_files(self._runtime, self._exchange, remote, self._state.files)
            self._counts["files"] += len(pulled)
            self._state.applied = self._tip
            self._state.save(self._store)
        while self._push():
            pass

    def _start_over_if_remote_changed(self) -> None:
        settings, applied = self._runtime.settings.sync, self._state.applied
        address = f"{settings.remote} {settings.branch}"
        is_intact = applied in (None, self._tip) or (
            self._tip and applied and self._exchange.descends(self._tip, applied)
        )
        if address != self._state.address or not is_intact:
            self._state = SyncState(device=self._state.device, address=address)
            with self._store.transaction():
                self._travelled.clear()
                self._state.save(self._store)

    def _pull_logs(self, since: str | None, until: str, skipping: Collection[str] = ()) -> None:
        blobs = [blob for _, blob in self._exchange.logs_since(since, until)]
        incoming = Incoming(self._runtime, self._knowledge)
        # Tombstones first, so that what was erased elsewhere never touches the disk here.
        for wanted in (True, False):
            for batch in self._batches(blobs, tombstones=wanted):
                outcomes = incoming.accept([r for r in batch if r.get("record") not in skipping])
                self._travelled.add([_digest(record) for record in batch])
                self._counts["pulled"] += sum(each.status == "imported" for each in outcomes)
                self._counts["rejected"] += sum(each.status == "rejected" for each in outcomes)
        merge_twins(self._store, incoming.touched)

    def _batches(self, blobs: Sequence[str], *, tombstones: bool) -> Iterator[list[Portable]]:
        for content in self._exchange.read(blobs):
            rows = list(read_log(content.decode(errors="replace").split("\n")))
            sound = [row.fields for row in rows if isinstance(row, Row) and _is_sound(row.fields)]
            self._counts["rejected"] += (len(rows) - len(sound)) * tombstones
            records = [each for each in sound if (each.get("record") == "tombstone") == tombstones]
            yield from (records[at : at + BATCH] for at in range(0, len(records), BATCH))

    def _push(self) -> bool:
        """Returns whether there may be more."""
        lines, positions, is_full = self._unsent()
        changed = sync_files.files_to_push(self._runtime, self._state.files)
        if lines or changed:
            log = {self._log_name(): "".join([encode(HEADER), *lines.values()]).encode()}
            contents = changed | log if lines else changed
            self._tip = self._exchange.publish(self._tip, contents, f"Sync {self._state.device}")
            blobs = self._exchange.files(self._tip) if changed else {}
            for name, content in changed.items():
                self._state.files[name] = Seen(
                    local=sync_files.digest(content), remote=blobs.get(name)
                )
            self._counts["pushed"] += sum('"record":"evidence"' in line for line in lines.values())
            self._counts["files"] += len(changed)
        self._state.applied, self._state.positions = self._tip, positions
        with self._store.transaction():
            self._travelled.add(lines)
            self._state.save(self._store)
        return is_full

    def _unsent(self) -> tuple[dict[int, str], dict[str, int], bool]:
        """Lines by digest, where each feed then stands, and whether they fill a commit."""
        kinds: list[Kind] = (
            ["memory", "turn"] if self._runtime.settings.sync.transcripts else ["memory"]
        )
        if kinds != self._state.kinds:
            self._state.kinds, self._state.positions = [*kinds], {}
        positions = self._state.positions | dict.fromkeys(UNORDERED_FEEDS, 0)
        lines: dict[int, str] = {}
        size = 0
        for name, feed in Outgoing(
            self._runtime, self._knowledge, kinds, resend=True
        ).feeds.items():
            before = None
            while before != (before := positions.get(name, 0)):
                with self._store.lock:
                    page, positions[name] = feed(before)
                records = self._without_private_notes([each.portable() for each in page], lines)
                offered = {_digest(each): each for each in records}
                sent = self._travelled.among(offered) if offered else set()
                new = {key: encode(each) for key, each in offered.items() if key not in sent}
                lines |= new
                if (size := size + sum(map(len, new.values()))) > COMMIT_CHARACTERS:
                    return lines, positions, True
        return lines, positions, False

    def _without_private_notes(
        self, records: list[dict[str, Any]], leaving: Collection[int]
    ) -> list[dict[str, Any]]:
        """Why a row was forgotten says something of its text, so it goes no further than that."""
        noted = [r for r in records if r["record"] == "event" and r.keys() & {"reason", "detail"}]
        if not noted:
            return records
        digests = {
            r["evidence"]: _digest({"record": "evidence", "id": r["evidence"]}) for r in noted
        }
        with self._store.lock:
            sent = self._travelled.among(list(digests.values()))
            unsent = {id_ for id_, key in digests.items() if key not in sent and key not in leaving}
            rows = self._store.evidence.find_all(unsent).values()
            unsent -= {row.id for row in rows if unforgotten(self._store, row)}
        for record in noted:
            if record["evidence"] in unsent:
                record.pop("reason", None)
                record.pop("detail", None)
        return records

    def _log_name(self) -> str:
        """A new file each time, in a folder a month, so that a commit costs only what it adds."""
        now = datetime.now(UTC)
        return f"{LOGS}/{self._state.device}/{now:%Y-%m}/{now:%dT%H%M%S}-{uuid4().hex[:8]}.jsonl"


@cache
def _reader() -> str:
    """Changes with any field that a record or a knowledge entry gains."""
    schemas = [LogEntry.model_json_schema(), *(m.model_json_schema() for m in MODELS.values())]
    return hashlib.sha256(json.dumps(schemas, sort_keys=True).encode()).hexdigest()[:16]


def _digest(record: Portable) -> int:
    """Evidence is sent once, whatever its annotations are by now: changes carry those."""
    name = str(record.get("id")) if record.get("record") == "evidence" else encode(record)
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], signed=True)


def _is_sound(record: Portable) -> bool:
    try:
        require_sound(record)
    except SignetError:
        return False
    return True
