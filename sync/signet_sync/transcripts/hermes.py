"""Hermes Agent: a row of SQLite for each message. Compaction inserts the kept ones again."""

from collections.abc import Iterator

from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.records import (
    Record,
    identifier,
    moment,
    parse,
    record,
    records,
    string,
    text,
)
from signet_sync.transcripts.text import Blocks
from signet_sync.transcripts.turns import Batch, Cursor, Session, Turn, digest

_SAID = "SELECT * FROM messages WHERE role IN ('user', 'assistant')"
_STRUCTURED = "\x00json:"
_BOILERPLATE = Blocks("memory-context")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")


class Hermes(DatabaseReader):
    """The cursor holds the id and the time of the last message."""

    tables = ("sessions", "messages")

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        last, written = cursor.get("last", (0, None))
        if database.value("SELECT timestamp FROM messages WHERE id = ?", last) != written:
            last, written = 0, None
        end = database.value("SELECT max(id) FROM messages") or 1
        while True:
            rows = database.rows(f"{_SAID} AND id > ? ORDER BY id LIMIT ?", last, PAGE_ROWS)
            batch = _page(database, harness, rows)
            if rows:
                last, written = rows[-1]["id"], rows[-1]["timestamp"]
            batch.cursor, batch.progress = {"last": [last, written]}, min(last / end, 1)
            batch.more = len(rows) == PAGE_ROWS
            yield batch
            if not batch.more:
                return


def _page(database: Database, harness: str, rows: list[Record]) -> Batch:
    batch, keys = Batch(), {row["session_id"] for row in rows}
    sessions = {key: _session(database, harness, key) for key in keys}
    compacts = bool(rows) and "compacted" in rows[0]
    originals = {key: _compacted(database, key) if compacts else {} for key in keys}
    for row in rows:
        key = row["session_id"]
        if originals[key].get(_wording(row), row["id"]) >= row["id"]:
            collect(batch, f"message {row['id']}", _turns(sessions[key], row))
    return batch


def _compacted(database: Database, session_id: object) -> dict[str, int]:
    """Map the wording of each message that was compacted away to the first id that it had."""
    query = f"{_SAID} AND session_id = ? AND compacted ORDER BY id DESC"
    return {_wording(row): row["id"] for row in database.rows(query, session_id)}


def _wording(row: Record) -> str:
    return digest(row["role"], row.get("content"), row.get("tool_calls"))


def _session(database: Database, harness: str, key: object) -> Session:
    row = database.row("SELECT * FROM sessions WHERE id = ?", key)
    parent = database.row("SELECT * FROM sessions WHERE id = ?", row.get("parent_session_id"))
    cwd = string(row.get("cwd") or parent.get("cwd"))
    # A session that carries on after compression names a parent too.
    if parent and parent.get("end_reason") not in ("compression", "branched"):
        return Session(harness, string(parent["id"]), cwd, string(key), delegated=True)
    return Session(harness, string(key), cwd)


def _turns(session: Session, row: Record) -> Iterator[Turn]:
    said = string(row.get("content"))
    if said.startswith(_STRUCTURED):
        said = text(parse(said.removeprefix(_STRUCTURED)))
    place = identifier(row["id"]), moment(row["timestamp"])
    if not said.startswith(_SUMMARIES):
        yield from session.said(row["role"], _BOILERPLATE.strip(said), *place)
    for call in records(parse(string(row.get("tool_calls")) or "[]")):
        function = record(call.get("function", call))
        yield from session.called(string(function.get("name")), function.get("arguments"), *place)
