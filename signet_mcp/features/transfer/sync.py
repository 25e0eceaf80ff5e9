"""One round with the remote: take what it has that is new, then give what this store has."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any
from uuid import uuid4

from signet_mcp.errors import SignetError
from signet_mcp.runtime import Runtime
from signet_mcp.soundness import require_sound
from signet_mcp.transfer.log.incoming import Incoming
from signet_mcp.transfer.log.lines import HEADER, encode, read_log
from signet_mcp.transfer.log.outgoing import Outgoing
from signet_mcp.transfer.log.twins import merge_twins
from signet_mcp.transfer.sync import files
from signet_mcp.transfer.sync.state import Seen, SyncState
from signet_store.records import Kind
from signet_store.travelled import Travelled
from signet_sync.git.exchange import LOGS, Exchange
from signet_sync.imports.rows import Row

BATCH = 200
# One commit holds about this much, so that a first sync of a large store needs little memory.
COMMIT_CHARACTERS = 16_000_000
# These are small and have no order of their own, so they are offered whole each time.
UNORDERED_FEEDS = ("scopes", "tombstones", "conversations")

Portable = Mapping[str, Any]


class Round:
    def __init__(self, runtime: Runtime, exchange: Exchange, counts: Counter[str]) -> None:
        self._runtime, self._store, self._exchange = runtime, runtime.store, exchange
        self._counts = counts
        self._travelled = Travelled(runtime.store.database)
        self._state = SyncState.load(runtime.store)
        self._tip = exchange.fetch()

    def run(self) -> None:
        """Raises Overtaken if another machine pushed meanwhile. Any step is safe to repeat."""
        self._start_over_if_remote_changed()
        if self._tip != self._state.applied:
            self._pull_logs()
            remote = self._exchange.files(self._tip)
            pulled = files.pull_files(self._runtime, self._exchange, remote, self._state.files)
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

    def _pull_logs(self) -> None:
        blobs = [blob for _, blob in self._exchange.logs_since(self._state.applied, str(self._tip))]
        incoming = Incoming(self._runtime)
        # Tombstones first, so that what was erased elsewhere never touches the disk here.
        for wanted in (True, False):
            for batch in self._batches(blobs, tombstones=wanted):
                outcomes = incoming.accept(batch)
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
        changed = files.files_to_push(self._runtime, self._state.files)
        if lines or changed:
            log = {self._log_name(): "".join([encode(HEADER), *lines.values()]).encode()}
            contents = changed | log if lines else changed
            self._tip = self._exchange.publish(self._tip, contents, f"Sync {self._state.device}")
            blobs = self._exchange.files(self._tip) if changed else {}
            for name, content in changed.items():
                self._state.files[name] = Seen(local=files.digest(content), remote=blobs.get(name))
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
        for name, feed in Outgoing(self._runtime, kinds, resend=True).feeds.items():
            before = None
            while before != (before := positions.get(name, 0)):
                with self._store.lock:
                    page, positions[name] = feed(before)
                offered = {_digest(each): each for each in (record.portable() for record in page)}
                sent = self._travelled.among(offered) if offered else set()
                new = {key: encode(each) for key, each in offered.items() if key not in sent}
                lines |= new
                if (size := size + sum(map(len, new.values()))) > COMMIT_CHARACTERS:
                    return lines, positions, True
        return lines, positions, False

    def _log_name(self) -> str:
        """A new file each time, in a folder a month, so that a commit costs only what it adds."""
        now = datetime.now(UTC)
        return f"{LOGS}/{self._state.device}/{now:%Y-%m}/{now:%dT%H%M%S}-{uuid4().hex[:8]}.jsonl"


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
