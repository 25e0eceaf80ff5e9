"""ForgeCode: a whole conversation in one row of SQLite, rewritten at every turn.

Messages have no id or time, and compaction drops old ones, so a changed row is read whole and its
turns are known by their wording. The format is taken from ForgeCode's source, not from a real run.
"""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from signet_sync.tool_calls import read_result
from signet_sync.transcripts.databases import PAGE_ROWS, Database, DatabaseReader, collect
from signet_sync.transcripts.records import (
    Record,
    moment,
    parse,
    record,
    records,
    string,
    text,
    texts,
)
from signet_sync.transcripts.session import Earlier, Session
from signet_sync.transcripts.turns import Batch, Cursor, Item, Role, digest
from signet_sync.typed_text import Blocks

_CHANGED = "coalesce(updated_at, created_at) AS changed"
_BOILERPLATE = Blocks("system_date", "command_trace", "system_reminder")
_EVENT_TAG = re.compile(r"</?(?:task|feedback)>")
_CWD = re.compile(r"<current_working_directory>([^<]+)</current_working_directory>")
_SUMMARY = "Use the following summary frames"
_EXIT_CODE = re.compile(r'<shell_output\b.*?\sexit_code="(-?\d{1,9})"\s*>', re.S)
_OUTPUT_TAG = re.compile(r"</?(?:shell_output|stdout|stderr|head|tail)\b[^<>]*>|<!\[CDATA\[|\]\]>")


class ForgeCode(DatabaseReader):
    """The cursor maps each conversation to the time of its last change."""

    tables = ("conversations",)

    def batches(self, database: Database, harness: str, cursor: Cursor) -> Iterator[Batch]:
        rows = database.rows(f"SELECT conversation_id, {_CHANGED} FROM conversations ORDER BY 2")
        changes = {string(row["conversation_id"]): str(row["changed"]) for row in rows}
        marks, batch = {key: cursor[key] for key in changes if key in cursor}, Batch()
        for done, (key, changed) in enumerate(changes.items()):
            if marks.get(key) != changed:
                collect(batch, f"conversation {key}", _items(database, _Conversation(harness, key)))
                marks[key] = changed
            if len(batch.items) >= PAGE_ROWS:
                yield Batch(batch.items, batch.problems, dict(marks), done / len(changes), True)
                batch = Batch()
        yield Batch(batch.items, batch.problems, marks)


class _Conversation(Session):
    def __init__(self, harness: str, key: str) -> None:
        super().__init__(harness, key)
        self._repeats: Counter[str] = Counter()

    def turn_key(self, role: Role, text: str, own_id: str, time: datetime | None) -> str:
        """The only time there is, the row's, changes with every turn."""
        wording = super().turn_key(role, text, "", None)
        self._repeats[wording] += 1
        return digest(wording, self._repeats[wording])


def _items(database: Database, session: Session) -> Iterator[Item]:
    query = f"SELECT context, {_CHANGED} FROM conversations WHERE conversation_id = ?"
    row = database.row(query, session.key)
    context, time = record(parse(string(row.get("context")) or "{}")), moment(row["changed"])
    session.delegated = context.get("initiator") == "agent"
    for entry in records(context.get("messages")):
        message = record(entry.get("message", entry))
        yield from _message(session, record(message.get("text")), time)
        if result := record(message.get("tool")):
            yield from _result(session, result, time)


def _message(session: Session, message: Record, time: datetime | None) -> list[Item]:
    content = string(message.get("content"))
    if message.get("role") == "System" and (cwd := _CWD.search(content)):
        session.cwd = cwd[1].strip()
    if message.get("droppable") or content.startswith(_SUMMARY):
        return []
    if message.get("role") == "User":
        return _prompt(session, message, time)
    if message.get("role") != "Assistant":
        return []
    items = session.replied(content, "", time)
    for call in records(message.get("tool_calls")):
        name, call_id = string(call.get("name")), string(call.get("call_id"))
        items += session.called(name, call.get("arguments"), call_id, "", time)
    return items


def _prompt(session: Session, message: Record, time: datetime | None) -> list[Item]:
    raw = message.get("raw_content")
    whole = string(raw) or string(record(raw).get("Text"))
    whole = whole or _EVENT_TAG.sub("", _BOILERPLATE.strip(string(message.get("content"))))
    command = record(record(raw).get("Command"))
    typed = " ".join(texts(command.get("parameters"))) if command else whole
    return session.prompted(typed, "", time, earlier=Earlier(whole))


def _result(session: Session, result: Record, time: datetime | None) -> list[Item]:
    returned = record(result.get("output"))
    output, exit_code = text(returned.get("values")), None
    if shell := _EXIT_CODE.match(output):
        output, exit_code = _OUTPUT_TAG.sub("", output[shell.end() :]), int(shell[1])
    is_error = returned.get("is_error") is True or output.startswith("<permission_denied>")
    ending = read_result(output, is_error, exit_code)._replace(feedback="")
    return session.ended(string(result.get("call_id")), ending, "", time)
