"""Hermes Agent: a row of SQLite for each message. Compaction inserts the kept ones again."""

import re
from collections.abc import Iterator
from datetime import datetime

from signet_sync.tool_calls import as_fields, read_result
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
from signet_sync.transcripts.session import Earlier, Session, joined
from signet_sync.transcripts.turns import Batch, Cursor, Item, digest
from signet_sync.typed_text import Blocks

_SAID = "SELECT * FROM messages WHERE role IN ('user', 'assistant', 'tool')"
_STRUCTURED = "\x00json:"
_BOILERPLATE = Blocks("memory-context")
_SUMMARIES = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY")
_MID_TURN = "\n[OUT-OF-BAND USER MESSAGE"
_MID_TURN_END = re.compile(r"\[/OUT-OF-BAND USER MESSAGE\]\s*$")

OpenCalls = dict[str, dict[str, list[str]]]


class Hermes(DatabaseReader):
    """The cursor holds the id and the time of the last message, and each session's open calls."""

    tables = ("sessions", "messages")

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        last, written = cursor.get("last", (0, None))
        if database.value("SELECT timestamp FROM messages WHERE id = ?", last) != written:
            last, written = 0, None
        open_calls: OpenCalls = dict(cursor.get("open", {}))
        end = database.value("SELECT max(id) FROM messages") or 1
        while True:
            rows = database.rows(f"{_SAID} AND id > ? ORDER BY id LIMIT ?", last, PAGE_ROWS)
            batch = _page(database, harness, rows, open_calls)
            if rows:
                last, written = rows[-1]["id"], rows[-1]["timestamp"]
            open_calls = dict([each for each in open_calls.items() if each[1]][-PAGE_ROWS:])
            batch.cursor = {"last": [last, written], "open": dict(open_calls)}
            batch.progress = min(last / end, 1)
            batch.more = len(rows) == PAGE_ROWS
            yield batch
            if not batch.more:
                return


def _page(database: Database, harness: str, rows: list[Record], open_calls: OpenCalls) -> Batch:
    batch, keys = Batch(), {row["session_id"] for row in rows}
    sessions = {key: _session(database, harness, key) for key in keys}
    for key, session in sessions.items():
        session.open_calls = dict(open_calls.get(str(key), {}))
    compacts = bool(rows) and "compacted" in rows[0]
    originals = {key: _compacted(database, key) if compacts else {} for key in keys}
    for row in rows:
        key = row["session_id"]
        if originals[key].get(_wording(row), row["id"]) >= row["id"]:
            collect(batch, f"message {row['id']}", _items(sessions[key], row))
    open_calls.update((str(key), session.open_calls) for key, session in sessions.items())
    return batch


def _compacted(database: Database, session_id: object) -> dict[str, int]:
    """Map the wording of each message that was compacted away to the first id that it had."""
    query = f"{_SAID} AND session_id = ? AND compacted ORDER BY id DESC"
    return {_wording(row): row["id"] for row in database.rows(query, session_id)}


def _wording(row: Record) -> str:
    return digest(row["role"], row.get("content"), row.get("tool_calls"), row.get("tool_call_id"))


def _session(database: Database, harness: str, key: object) -> Session:
    row = database.row("SELECT * FROM sessions WHERE id = ?", key)
    parent = database.row("SELECT * FROM sessions WHERE id = ?", row.get("parent_session_id"))
    cwd = string(row.get("cwd") or parent.get("cwd"))
    branch = string(row.get("git_branch") or parent.get("git_branch"))
    # A session that carries on after compression names a parent too.
    if parent and parent.get("end_reason") not in ("compression", "branched"):
        return Session(
            harness, string(parent["id"]), cwd, string(key), delegated=True, branch=branch
        )
    return Session(harness, string(key), cwd, branch=branch)


def _items(session: Session, row: Record) -> Iterator[Item]:
    said = string(row.get("content"))
    if said.startswith(_STRUCTURED):
        said = text(parse(said.removeprefix(_STRUCTURED)))
    place = identifier(row["id"]), moment(row["timestamp"])
    if row["role"] == "tool":
        yield from _result(session, string(row.get("tool_call_id")), said, *place)
    elif not said.startswith(_SUMMARIES):
        say = session.prompted if row["role"] == "user" else session.replied
        yield from say(_BOILERPLATE.strip(said), *place)
    for call in records(parse(string(row.get("tool_calls")) or "[]")):
        function, call_id = record(call.get("function", call)), string(call.get("id"))
        name, arguments = string(function.get("name")), function.get("arguments")
        yield from session.called(name, arguments, call_id, *place)


def _result(
    session: Session, call_id: str, content: str, own_id: str, time: datetime | None
) -> Iterator[Item]:
    """A result is a JSON object. A message sent mid-turn follows it, where no tool can write."""
    body, marker, rest = content.partition(_MID_TURN)
    fields = as_fields(body)
    error = string(fields.get("error"))
    output = "\n".join(filter(None, [error, string(fields.get("output"))]))
    ending = read_result(output, bool(error) if fields else None, fields.get("exit_code"))
    answers = [(string(fields.get("question")), joined(fields.get("user_response")))]
    yield from session.ended(call_id, ending._replace(feedback=""), own_id, time, answers)
    if fields and _MID_TURN_END.search(rest):
        yield from session.prompted(marker + rest, own_id, time, earlier=Earlier(""))
