"""OpenClaw: Pi's entries, one to a row of SQLite, the larger ones compressed."""

import io
from collections.abc import Iterator

from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.pi import read_entry
from signet_sync.transcripts.records import (
    MAX_RECORD_BYTES,
    TOO_LARGE,
    BadRecord,
    Record,
    parse,
    record,
    string,
)
from signet_sync.transcripts.session import Session
from signet_sync.transcripts.streams import zstd
from signet_sync.transcripts.turns import Batch, Cursor, Item

_EVENTS = "SELECT * FROM transcript_events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?"
_WRITTEN = "SELECT created_at FROM transcript_events WHERE session_id = ? AND seq = ?"


class OpenClaw(DatabaseReader):
    """The cursor maps each session to the number and time of its last event, and its open calls."""

    tables = ("transcript_events", "session_windows")

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        sessions = database.rows("SELECT DISTINCT session_id FROM transcript_events")
        keys = [string(row["session_id"]) for row in sessions]
        marks, batch = {key: cursor[key] for key in keys if key in cursor}, Batch()
        for done, key in enumerate(keys):
            seq, written, *rest = marks.get(key, (-1, None))
            open_calls = dict(*rest)
            if database.value(_WRITTEN, key, seq) != written:
                seq = -1
            while rows := database.rows(_EVENTS, key, seq, PAGE_ROWS):
                session = _session(database, harness, key)
                session.open_calls = open_calls
                for row in rows:
                    collect(batch, f"event {row['seq']} of session {key}", _items(session, row))
                seq, open_calls = rows[-1]["seq"], session.open_calls
                marks[key] = [seq, rows[-1]["created_at"], dict(open_calls)]
                if len(batch.items) >= PAGE_ROWS:
                    yield Batch(batch.items, batch.problems, dict(marks), done / len(keys), True)
                    batch = Batch()
        yield Batch(batch.items, batch.problems, marks)


def _session(database: Database, harness: str, key: str) -> Session:
    window = database.row("SELECT * FROM session_windows WHERE session_id = ?", key)
    try:
        header = _entry(database.row(_EVENTS, key, -1, 1))
    except BadRecord:
        header = {}  # Reported when it is read as an event.
    delegated = bool(window.get("spawned_by"))
    return Session(harness, key, string(header.get("cwd")), delegated=delegated)


def _items(session: Session, row: Record) -> Iterator[Item]:
    yield from read_entry(session, _entry(row))


def _entry(row: Record) -> Record:
    frame = row.get("event_zstd")
    if row.get("event_json") or not isinstance(frame, bytes):
        return record(parse(string(row.get("event_json"))))
    try:
        with zstd.ZstdFile(io.BytesIO(frame)) as file:
            event = file.read(MAX_RECORD_BYTES + 1)
    except (zstd.ZstdError, EOFError):
        raise BadRecord("its compressed data is damaged") from None
    if len(event) > MAX_RECORD_BYTES:
        raise BadRecord(TOO_LARGE)
    return record(parse(event.decode(errors="replace")))
