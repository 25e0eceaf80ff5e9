"""Reading what a person imports in their own process, so that the leader is never held up."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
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
from signet_sync.imports.rows import Rejection, Row, Skipped

SAMPLE_BYTES = 4096
MOST_LINES = 50
BATCH_RECORDS, BATCH_BYTES = 200, 2_000_000
# A batch may carry an erasure, which rewrites the store.
BATCH_DEADLINE_SECONDS = 600


@dataclass
class ImportTally:
    dry_run: bool
    imported: int = 0
    duplicate: int = 0
    withheld: int = 0
    scrubbed: int = 0
    corrected: int = 0
    rejections: list[dict[str, Any]] = field(default_factory=list)
    # What was left out on purpose, by cause.
    skipped: Counter[str] = field(default_factory=Counter)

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
        self.corrected += outcome.get("corrected", False)

    def answer(self) -> Answer:
        rejected = len(self.rejections)
        lines = [f"Rejected {each['place']}: {each['cause']}" for each in self.rejections]
        if rejected > MOST_LINES:
            lines[MOST_LINES:] = [f"…and {rejected - MOST_LINES:,} more, which --json lists."]
        if self.skipped:
            lines.append(f"Skipped: {_by_cause(self.skipped)}.")
        if self.corrected:
            lines.append(f"{self.corrected:,} replace what an earlier import had misread.")
        if self.scrubbed:
            lines.append(f"Credentials or private spans were removed from {self.scrubbed:,}.")
        if self.withheld:
            lines.append(f"{self.withheld:,} withheld from models: see `signet review list`.")
        counts = f"{self.imported:,} imported, {self.duplicate:,} duplicate, {rejected:,} rejected"
        lines.append(f"Dry run, nothing was written: {counts}" if self.dry_run else counts)
        totals = {"rejected": rejected, "skipped": self.skipped.total()}
        return Answer(vars(self) | totals | {"skipped_for": dict(self.skipped)}, "\n".join(lines))


def require_something(answer: Answer, path: Path) -> Answer:
    """An import that neither added nor recognised a single memory has failed."""
    result = answer.result
    if result["imported"] or result["duplicate"]:
        return answer
    causes = []
    if result["rejections"]:
        first = result["rejections"][0]
        cause = first["cause"].rstrip(".")
        causes.append(f"{result['rejected']:,} rejected, starting with {first['place']}: {cause}")
    if result["skipped"]:
        causes.append(f"skipped: {_by_cause(result['skipped_for'])}")
    because = "; ".join(causes) or "it holds no memories"
    raise SignetError(f"Nothing was imported from {path}: {because}.")


def _by_cause(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{cause} ({count:,})" for cause, count in counts.items())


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
        records = read_log(_lines(path, encoding))
        return send_all(leader, "log_import", records, dry_run, on_progress)
    rows = _as_records(read_memories(path, day_first), defaults)
    return require_something(send_all(leader, "memory_import", rows, dry_run, on_progress), path)


def _as_records(
    rows: list[Row | Rejection], defaults: Mapping[str, str | None]
) -> Iterator[Row | Rejection]:
    """With the fields of an `ImportedMemory`."""
    said = {row.fields["content"] for row in rows if isinstance(row, Row)}
    for row in rows:
        if isinstance(row, Rejection):
            yield row
            continue
        # A text that the file also says outright was not misread.
        earlier = [each for each in row.earlier if each.get("content") not in said]
        notes = {"unverified": row.unverified, "earlier": earlier}
        fields = {**defaults, **row.fields} | {name: v for name, v in notes.items() if v}
        yield replace(row, fields=fields)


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


def send_all(
    leader: LeaderClient,
    operation: str,
    rows: Iterable[Row | Rejection],
    dry_run: bool,
    on_progress: Callable[[str], None],
) -> Answer:
    tally, taken = ImportTally(dry_run), set()
    for number, batch in enumerate(_batches(_sendable(rows, tally))):
        if number:
            on_progress(f"Importing: {tally.imported:,} new, at {batch[0].place}")
        arguments = {"records": [row.fields for row in batch], "dry_run": dry_run}
        answer = leader.call(operation, arguments, timeout=BATCH_DEADLINE_SECONDS)
        for row, outcome in zip(batch, answer.result["outcomes"], strict=True):
            # In a dry run the leader has forgotten the earlier batches.
            tally.count(
                row.place, {"status": "duplicate"} if outcome.get("id") in taken else outcome
            )
            if dry_run and "id" in outcome:
                taken.add(outcome["id"])
    return tally.answer()


def _sendable(rows: Iterable[Row | Rejection], tally: ImportTally) -> Iterator[tuple[Row, int]]:
    """What would make the leader refuse a whole batch is rejected here, by itself."""
    for row in rows:
        if isinstance(row, Skipped):
            tally.skipped[row.cause] += 1
            continue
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
