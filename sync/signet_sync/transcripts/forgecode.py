"""ForgeCode: a whole conversation in one row of SQLite, rewritten at every turn.

Messages have no id or time, and compaction drops old ones, so a changed row is read whole and its
turns are known by their wording. The format is taken from ForgeCode's source, not from a real run.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.records import Record, moment, parse, record, records, string
from signet_sync.transcripts.text import Blocks
from signet_sync.transcripts.turns import Batch, Cursor, Session, Turn, digest

_CHANGED = "coalesce(updated_at, created_at) AS changed"
_BOILERPLATE = Blocks("system_date", "command_trace", "system_reminder")
_EVENT_TAG = re.compile(r"</?(?:task|feedback)>")
_CWD = re.compile(r"<current_working_directory>([^<]+)</current_working_directory>")
_SUMMARY = "Use the following summary frames"


class ForgeCode(DatabaseReader):
    """The cursor maps each conversation to the time of its last change."""

    tables = ("conversations",)

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        rows = database.rows(f"SELECT conversation_id, {_CHANGED} FROM conversations ORDER BY 2")
        changes = {string(row["conversation_id"]): str(row["changed"]) for row in rows}
        marks, batch = {key: cursor[key] for key in changes if key in cursor}, Batch()
        for done, (key, changed) in enumerate(changes.items()):
            if marks.get(key) != changed:
                collect(batch, f"conversation {key}", _turns(database, Session(harness, key)))
                marks[key] = changed
            if len(batch.turns) >= PAGE_ROWS:
                yield Batch(batch.turns, batch.problems, dict(marks), done / len(changes), True)
                batch = Batch()
        yield Batch(batch.turns, batch.problems, marks)


def _turns(database: Database, session: Session) -> Iterator[Turn]:
    query = f"SELECT context, {_CHANGED} FROM conversations WHERE conversation_id = ?"
    row = database.row(query, session.key)
    context = record(parse(string(row.get("context")) or "{}"))
    repeats: Counter[str] = Counter()
    for item in records(context.get("messages")):
        for turn in _message(session, record(record(item.get("message", item)).get("text"))):
            repeats[turn.key] += 1
            key = digest(turn.key, repeats[turn.key])
            yield replace(turn, key=key, locator=key[:12], time=moment(row["changed"]))


def _message(session: Session, message: Record) -> list[Turn]:
    content = string(message.get("content"))
    if message.get("role") == "System" and (cwd := _CWD.search(content)):
        session.cwd = cwd[1].strip()
    if message.get("droppable") or content.startswith(_SUMMARY):
        return []
    if message.get("role") == "User":
        return session.said("user", _prompt(message), "", None)
    if message.get("role") != "Assistant":
        return []
    turns = session.said("assistant", content, "", None)
    for call in records(message.get("tool_calls")):
        turns += session.called(string(call.get("name")), call.get("arguments"), "", None)
    return turns


def _prompt(message: Record) -> str:
    raw = message.get("raw_content")
    typed = string(raw) or string(record(raw).get("Text"))
    return typed or _EVENT_TAG.sub("", _BOILERPLATE.strip(string(message.get("content"))))
