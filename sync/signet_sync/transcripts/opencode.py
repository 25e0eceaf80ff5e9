"""OpenCode: messages and their parts, updated in place while the model writes.

They are rows of SQLite. Older versions kept the same objects in a JSON file each.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from signet_sync.tool_calls import Ending, read_result
from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.records import Record, document, moment, parse, record, string, text
from signet_sync.transcripts.session import Session
from signet_sync.transcripts.turns import Batch, Cursor, Item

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
                collect(batch, f"message {row['id']}", _items(database, harness, row, unfinished))
            if rows:
                position, last_id = rows[-1]["position"], rows[-1]["id"]
            retried, batch.progress = [], min(position / end, 1)
            batch.cursor = {"last": [position, last_id], "open": unfinished[-PAGE_ROWS:]}
            batch.more = len(rows) == PAGE_ROWS
            yield batch
            if not batch.more:
                return


class OpenCodeStorage:
    """Reads a session from its own file, `storage/session/<project>/<id>.json`."""

    def recognises(self, path: Path) -> bool:
        return path.suffix == ".json" and path.absolute().parent.parent.name == "session"

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        def info(key: str) -> Record:
            with suppress(OSError, ValueError):
                found = document(path.with_name(f"{key}.json"))
                return {"parent_id": found.get("parentID"), "directory": found.get("directory")}
            return {}

        key, sessions, batch = path.stem, path.absolute().parent.parent, Batch()
        messages, parts = sessions.parent / "message" / key, sessions.parent / "part"
        if path.parent.name == "info":  # The layout before that.
            messages, parts = sessions / "message" / key, sessions / "part" / key
        session = _session(info, harness, key)
        for file in sorted(messages.glob("*.json")):
            collect(batch, f"message {file.stem}", _stored_items(session, file, parts / file.stem))
        yield batch


def _stored_items(session: Session, file: Path, folder: Path) -> Iterator[Item]:
    message, parts = document(file), [document(part) for part in sorted(folder.glob("*.json"))]
    if message.get("summary") is not True:
        time = moment(record(message.get("time")).get("created"))
        yield from _message(session, message, parts, file.stem, time)


def _items(database: Database, harness: str, row: Record, unfinished: list[str]) -> Iterator[Item]:
    def info(key: str) -> Record:
        return database.row("SELECT parent_id, directory FROM session WHERE id = ?", key)

    message = record(parse(string(row["data"])))
    if message.get("summary") is True:  # A user message's summary is an object, and no compaction.
        return
    found = database.rows("SELECT data FROM part WHERE message_id = ? ORDER BY id", row["id"])
    if not _is_finished(database, row, message, has_parts=bool(found)):
        unfinished.append(row["id"])
        return
    parts = [record(parse(string(part["data"]))) for part in found]
    session = _session(info, harness, string(row["session_id"]))
    yield from _message(session, message, parts, string(row["id"]), moment(row["time_created"]))


def _message(
    session: Session, message: Record, parts: list[Record], own_id: str, time: datetime | None
) -> Iterator[Item]:
    say = session.prompted if message.get("role") == "user" else session.replied
    yield from say(text([part for part in parts if not part.get("synthetic")]), own_id, time)
    for part in parts:
        if part.get("type") == "tool":
            state, call_id = record(part.get("state")), string(part.get("callID"))
            tool, arguments = string(part.get("tool")), state.get("input")
            yield from session.called(tool, arguments, call_id, own_id, time)
            yield from session.ended(call_id, _ending(state), own_id, time)


def _ending(state: Record) -> Ending:
    if state.get("status") == "error":
        return read_result(string(state.get("error")), is_error=True)
    if state.get("status") != "completed":  # Its message is finished, and it never will be.
        return Ending("interrupted")
    return read_result(
        string(state.get("output")), False, record(state.get("metadata")).get("exit")
    )


def _is_finished(database: Database, row: Record, message: Record, has_parts: bool) -> bool:
    if message.get("role") == "user":
        finished = has_parts
    else:
        finished = bool(record(message.get("time")).get("completed") or message.get("error"))
    # A crash leaves a message unfinished for good, and the session goes on without it.
    return finished or bool(database.value(_LATER_REPLY, row["session_id"], row["position"]))


def _session(info: Callable[[str], Record], harness: str, own_id: str) -> Session:
    """A subagent has a session of its own; its turns belong to the one that the person began."""
    key = own_id
    for _ in range(_DEEPEST_DELEGATION):
        row = info(key)
        if not row.get("parent_id"):
            break
        key = string(row["parent_id"])
    thread = own_id if key != own_id else ""
    return Session(harness, key, string(row.get("directory")), thread, delegated=bool(thread))
