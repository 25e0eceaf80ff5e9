"""Reading what a person imports in their own process, so that the leader is never held up."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.log_lines import (
    RECORD_BYTES,
    RECORD_TOO_LARGE,
    is_header,
    lines_of,
    read_log,
)
from signet_mcp.json_limits import require_sound
from signet_mcp.transport.client import Answer, LeaderClient
from signet_sync.decoding import encoding_of
from signet_sync.errors import SyncError
from signet_sync.imports.memories import read_memories
from signet_sync.imports.rows import Rejection, Row

SAMPLE_BYTES = 4096


MOST_LINES = 50


@dataclass
class ImportTally:
    dry_run: bool
    imported: int = 0
    duplicate: int = 0
    withheld: int = 0
    scrubbed: int = 0
    rejections: list[dict[str, Any]] = field(default_factory=list)

    def reject(self, place: str, cause: str) -> None:
        numbers = [int(word) for word in place.split() if word.isdigit()]
        line = {"line": numbers[0]} if "line " in place and numbers else {}
        self.rejections.append({"place": place, **line, "cause": cause})

    def count(self, place: str, outcome: dict[str, Any]) -> None:
        """`outcome` is a `RecordOutcome`, as the leader sent it."""
        if outcome["status"] == "rejected":
            self.reject(place, outcome["cause"])
        self.imported += outcome["status"] == "imported"
        self.duplicate += outcome["status"] == "duplicate"
        self.withheld += outcome.get("withheld", False)
        self.scrubbed += outcome.get("scrubbed", False)

    def answer(self) -> Answer:
        rejected = len(self.rejections)
        lines = [f"Rejected {each['place']}: {each['cause']}" for each in self.rejections]
        if rejected > MOST_LINES:
            lines[MOST_LINES:] = [f"…and {rejected - MOST_LINES:,} more, which --json lists."]
        if self.scrubbed:
            lines.append(f"Credentials or private spans were removed from {self.scrubbed:,}.")
        if self.withheld:
            lines.append(f"{self.withheld:,} withheld from models: see `signet review list`.")
        counts = f"{self.imported:,} imported, {self.duplicate:,} duplicate, {rejected:,} rejected"
        lines.append(f"Dry run, nothing was written: {counts}" if self.dry_run else counts)
        return Answer(vars(self) | {"rejected": rejected}, "\n".join(lines))


def import_file(
    leader: LeaderClient,
    path: Path,
    defaults: Mapping[str, str | None],
    day_first: bool | None,
    dry_run: bool,
    on_progress: Callable[[str], None],
) -> Answer:
    if encoding := _log_encoding(path):
        if any(defaults.values()):
            raise SignetError("An export keeps its own projects. Leave out --global and --project.")
        return send_all(
            leader, "log_import", read_log(_lines(path, encoding)), dry_run, on_progress
        )
    rows = (
        Row(row.place, {**defaults, **row.fields}) if isinstance(row, Row) else row
        for row in read_memories(path, day_first)
    )
    return send_all(leader, "memory_import", rows, dry_run, on_progress)


def _log_encoding(path: Path) -> str | None:
    """None unless the file is a log. Any fault is left for the other readers to name."""
    with suppress(OSError, SyncError):
        if path.is_file():
            with path.open("rb") as file:
                sample = file.read(SAMPLE_BYTES)
            text = sample.decode(encoding := encoding_of(sample), "ignore").strip()
            return encoding if any(map(is_header, text.splitlines())) else None
    return None


def _lines(path: Path, encoding: str) -> Iterator[str]:
    """Streamed, since a log has no limit on its size. A stray byte costs only its line."""
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with path.open(encoding=encoding, errors=errors) as file:
        yield from lines_of(file)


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
