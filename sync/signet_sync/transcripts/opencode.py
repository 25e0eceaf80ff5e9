"""OpenCode: messages and their parts in SQLite, updated in place while the model writes."""

from collections.abc import Iterator

from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.records import Record, moment, parse, record, string, text
from signet_sync.transcripts.turns import Batch, Cursor, Session, Turn

_MESSAGES = "SELECT rowid AS position, id, session_id, time_created, data FROM message"
_LATER_REPLY = """
    SELECT 1 FROM message WHERE session_id = ? AND rowid > ?
    AND CASE WHEN json_valid(data) THEN json_extract(data, '$.role') END = 'assistant' LIMIT 1
"""
_DEEPEST_DELEGATION = 20


class OpenCode(DatabaseReader):
    """The cursor holds the last message seen, and the earlier ones that were still unfinished."""

    tables = ("session", "message", "part")

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        position, last_id = cursor.get("last", (0, None))
        if database.value("SELECT id FROM message WHERE rowid = ?", position) != last_id:
            position, last_id, cursor = 0, None, {}  # An undo deletes rows and frees their numbers.
        end = database.value("SELECT max(rowid) FROM message") or 1
        retried = [database.row(f"{_MESSAGES} WHERE id = ?", id) for id in cursor.get("open", [])]
        unfinished: list[str] = []
        while True:
            query = f"{_MESSAGES} WHERE rowid > ? ORDER BY rowid LIMIT ?"
            rows, batch = database.rows(query, position, PAGE_ROWS), Batch()
            for row in filter(None, [*retried, *rows]):
                collect(batch, f"message {row['id']}", _turns(database, harness, row, unfinished))
            if rows:
                position, last_id = rows[-1]["position"], rows[-1]["id"]
            retried, batch.progress = [], min(position / end, 1)
            batch.cursor = {"last": [position, last_id], "open": unfinished[-PAGE_ROWS:]}
            batch.more = len(rows) == PAGE_ROWS
            yield batch
            if not batch.more:
                return


def _turns(database: Database, harness: str, row: Record, unfinished: list[str]) -> Iterator[Turn]:
    message = record(parse(string(row["data"])))
    if message.get("summary") is True:  # A user message's summary is an object, and no compaction.
        return
    found = database.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", row["id"])
    if not _is_finished(database, row, message, has_parts=bool(found)):
        unfinished.append(row["id"])
        return
    parts = [record(parse(string(part["data"]))) for part in found]
    said = text([part for part in parts if not part.get("synthetic")])
    session = _session(database, harness, string(row["session_id"]))
    place = string(row["id"]), moment(row["time_created"])
    yield from session.said("user" if message.get("role") == "user" else "assistant", said, *place)
    for part in parts:
        if part.get("type") == "tool":
            arguments = record(part.get("state")).get("input")
            yield from session.called(string(part.get("tool")), arguments, *place)


def _is_finished(database: Database, row: Record, message: Record, has_parts: bool) -> bool:
    if message.get("role") == "user":
        finished = has_parts
    else:
        finished = bool(record(message.get("time")).get("completed") or message.get("error"))
    # A crash leaves a message unfinished for good, and the session goes on without it.
    return finished or bool(database.value(_LATER_REPLY, row["session_id"], row["position"]))


def _session(database: Database, harness: str, own_id: str) -> Session:
    """A subagent has a session of its own; its turns belong to the one that the person began."""
    key = own_id
    for _ in range(_DEEPEST_DELEGATION):
        row = database.row("SELECT parent_id, directory FROM session WHERE id = ?", key)
        if not row.get("parent_id"):
            break
        key = string(row["parent_id"])
    thread = own_id if key != own_id else ""
    return Session(harness, key, string(row.get("directory")), thread, delegated=bool(thread))
