"""Feeding records to the leader from a client, so that reading a file never holds the leader up."""

import json
from collections.abc import Callable, Iterable, Iterator

from signet_mcp.errors import SignetError
from signet_mcp.leader.client import Answer, LeaderClient
from signet_mcp.soundness import require_sound
from signet_mcp.transfer.log.lines import RECORD_BYTES, RECORD_TOO_LARGE
from signet_mcp.transfer.tally import ImportTally
from signet_sync.imports.rows import Rejection, Row

BATCH_RECORDS, BATCH_BYTES = 200, 2_000_000
# A batch may carry an erasure, which rewrites the store.
BATCH_DEADLINE_SECONDS = 600


def send_all(
    leader: LeaderClient,
    operation: str,
    rows: Iterable[Row | Rejection],
    dry_run: bool,
    on_progress: Callable[[str], None],
) -> Answer:
    tally, taken = ImportTally(dry_run), set()
    for batch in _batches(_sendable(rows, tally)):
        arguments = {"records": [row.fields for row in batch], "dry_run": dry_run}
        answer = leader.call(operation, arguments, timeout=BATCH_DEADLINE_SECONDS)
        for row, outcome in zip(batch, answer.result["outcomes"], strict=True):
            # In a dry run the leader has forgotten the earlier batches.
            tally.count(
                row.place, {"status": "duplicate"} if outcome.get("id") in taken else outcome
            )
            if dry_run and "id" in outcome:
                taken.add(outcome["id"])
        on_progress(f"Importing: {tally.imported:,} new, at {batch[-1].place}")
    return tally.answer()


def _sendable(rows: Iterable[Row | Rejection], tally: ImportTally) -> Iterator[tuple[Row, int]]:
    """What would make the leader refuse a whole batch is rejected here, by itself."""
    for row in rows:
        if isinstance(row, Rejection):
            tally.reject(row.place, row.cause)
            continue
        try:
            require_sound({"records": [row.fields]})
            if (size := len(json.dumps(row.fields))) > RECORD_BYTES:
                raise SignetError(RECORD_TOO_LARGE)
        except SignetError as error:
            tally.reject(row.place, str(error))
        else:
            yield row, size


def _batches(rows: Iterable[tuple[Row, int]]) -> Iterator[list[Row]]:
    batch, total = [], 0
    for row, size in rows:
        batch.append(row)
        total += size
        if len(batch) == BATCH_RECORDS or total > BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
