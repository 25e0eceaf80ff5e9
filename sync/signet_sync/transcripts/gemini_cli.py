"""Gemini CLI: a change log, in which a message is written again each time that it changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from signet_sync.tool_calls import Ending, as_fields, describe, read_result
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import (
    BadRecord,
    Record,
    document,
    moment,
    record,
    records,
    string,
    text,
)
from signet_sync.transcripts.session import Answers, Earlier, Session, joined
from signet_sync.transcripts.turns import BATCH_TURNS, Batch, Cursor, Item, Turn, turns_among
from signet_sync.typed_text import Blocks

_BOILERPLATE = Blocks("session_context", "hook_context", "state_snapshot")
_ATTACHED_FILES = "--- Content from referenced files ---"
_RECENT_TURNS = 64
_COMMAND = re.compile(r"/[\w:.-]+(?:\s+|$)")
_OUTPUT_LABELS = re.compile(r"\A(?:Command: .*?\nDirectory: [^\n]*\n)?Output: (?:\(empty\))?", re.S)


class GeminiCli(Parser):
    _held: list[Record] | None = None
    """Rows since the log was reopened. If a patch follows them, they were compression's copies."""

    @staticmethod
    def recognises(row: Record) -> bool:
        return "sessionId" in row and "type" not in row and bool({"projectHash", "kind"} & {*row})

    def undecided(self) -> bool:
        return self._held is not None

    def read(self, row: Record) -> list[Item]:
        if "$patch" in row:
            self._held = None
            return []
        if "$set" in row:
            return self._release(reopened="sessionId" in record(row["$set"]))
        if "type" not in row and "sessionId" in row:
            self._begin(row)
            return [turn for old in records(row.get("messages")) for turn in self._message(old)]
        if self._held is None:
            return self._message(row)
        self._held.append(row)
        return self._release(reopened=False) if len(self._held) > BATCH_TURNS else []

    def settle(self, items: list[Item]) -> list[Item]:
        """Keep each message's last copy, unless an earlier batch already had it."""
        latest = {_identity(item): item for item in items}.values()
        recent = self.notes.get("recent", [])
        fresh = [i for i in latest if not (isinstance(i, Turn) and i.key[:12] in recent)]
        keys = (turn.key[:12] for turn in turns_among(fresh))
        self.notes["recent"] = [*recent, *keys][-_RECENT_TURNS:]
        return fresh

    def _release(self, reopened: bool) -> list[Item]:
        held, self._held = self._held or [], [] if reopened else None
        return [turn for row in held for turn in self._message(row)]

    def _begin(self, header: Record) -> None:
        session = self.session
        session.key, session.cwd = string(header["sessionId"]), _project_root(self.path)
        session.delegated = header.get("kind") == "subagent"
        if session.delegated:
            session.thread = session.key
            if self.path.parent.parent.name == "chats":
                session.key = self.path.parent.name

    def _message(self, row: Record) -> list[Item]:
        self.session.key = self.session.key or self.path.stem
        place = string(row.get("id")), moment(row.get("timestamp"))
        said = _BOILERPLATE.strip(text(row.get("content")))
        if row.get("type") == "user":
            said = said.partition(_ATTACHED_FILES)[0]
            # The content of a custom command is its template, and only the display is typed.
            shown = _BOILERPLATE.strip(text(row.get("displayContent"))).strip()
            command = _COMMAND.match(shown) if shown != said.strip() else None
            earlier = Earlier(said, not self.session.delegated)
            typed = shown[command.end() :] if command else said
            return self.session.prompted(typed, *place, earlier=earlier)
        if row.get("type") != "gemini":
            return []
        items = self.session.replied(said, *place)
        for call in records(row.get("toolCalls")):
            call_id, name = string(call.get("id")), string(call.get("name"))
            items += self.session.called(name, call.get("args"), call_id, *place)
            if ending := _ending(call):
                items += self.session.ended(call_id, ending, *place, _answers(call, ending.output))
        return items


def _identity(item: Item) -> object:
    if not isinstance(item, Turn):
        return item
    return item.key if item.call or item.result_of else (item.locator, item.role, item.typed)


def _ending(call: Record) -> Ending | None:
    status, name = call.get("status"), string(call.get("name"))
    if status not in ("success", "error", "cancelled"):
        return None
    part = next(iter(records(call.get("result"))), {})
    response = record(record(part.get("functionResponse")).get("response"))
    output = string(response.get("error")) or string(response.get("output"))
    output = output.removeprefix("<untrusted_context>\n").removesuffix("\n</untrusted_context>")
    if status == "cancelled":
        ending = read_result(output)
        return ending if ending.outcome in ("refused", "blocked") else Ending("interrupted")
    # These two succeed as tools, and say in their output how things went.
    if name == "exit_plan_mode" and output.startswith("Plan rejected"):
        return read_result(output, is_error=True)
    if status == "success" and describe(name, {}).kind == "command":
        ending = read_result(output)
        output = _OUTPUT_LABELS.sub("", ending.output).removesuffix("\nError: (none)")
        outcome = "ok" if ending.outcome == "unknown" else ending.outcome
        return ending._replace(outcome=outcome, output=output)
    return read_result(output, status == "error")._replace(feedback="")


def _answers(call: Record, output: str) -> Answers:
    """They are keyed by the position of their question."""
    questions = records(record(call.get("args")).get("questions"))
    given = record(as_fields(output).get("answers")) if questions else {}
    return [(string(q.get("question")), joined(given.get(str(n)))) for n, q in enumerate(questions)]


class GeminiDocument:
    """Older versions kept a session as one JSON document, and rewrote it after each message."""

    def recognises(self, path: Path) -> bool:
        if path.suffix == ".json":
            with suppress(BadRecord):
                found = document(path)
                return GeminiCli.recognises(found) and "messages" in found
        return False

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        try:
            yield Batch(GeminiCli(path, Session(harness), {}).read(document(path)))
        except BadRecord as error:
            yield Batch(problems=[f"the file was skipped: {error}"])


def _project_root(transcript: Path) -> str:
    for folder in transcript.absolute().parents[:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text("utf-8", "replace").strip()
    return ""
