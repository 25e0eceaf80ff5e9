"""Gemini CLI: a change log, in which a message is written again each time that it changes."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import (
    MAX_RECORD_BYTES,
    BadRecord,
    Record,
    moment,
    parse,
    record,
    records,
    string,
    text,
)
from signet_sync.transcripts.text import Blocks
from signet_sync.transcripts.turns import BATCH_TURNS, Batch, Cursor, Session, Turn

_BOILERPLATE = Blocks("session_context", "hook_context", "state_snapshot")
_ATTACHED_FILES = "--- Content from referenced files ---"
_RECENT_TURNS = 64


class GeminiCli(Parser):
    _held: list[Record] | None = None
    """Rows since the log was reopened. If a patch follows them, they were compression's copies."""

    @staticmethod
    def recognises(row: Record) -> bool:
        return "sessionId" in row and "type" not in row and bool({"projectHash", "kind"} & {*row})

    def undecided(self) -> bool:
        return self._held is not None

    def turns(self, row: Record) -> list[Turn]:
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

    def settle(self, turns: list[Turn]) -> list[Turn]:
        """Keep each message's last copy, unless an earlier batch already had it."""
        latest = {t.key if t.role == "tool" else (t.locator, t.role): t for t in turns}
        recent = self.notes.get("recent", [])
        fresh = [turn for turn in latest.values() if turn.key[:12] not in recent]
        self.notes["recent"] = [*recent, *(turn.key[:12] for turn in fresh)][-_RECENT_TURNS:]
        return fresh

    def _release(self, reopened: bool) -> list[Turn]:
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

    def _message(self, row: Record) -> list[Turn]:
        self.session.key = self.session.key or self.path.stem
        place = string(row.get("id")), moment(row.get("timestamp"))
        said = _BOILERPLATE.strip(text(row.get("content")))
        if row.get("type") == "user":
            return self.session.said("user", said.partition(_ATTACHED_FILES)[0], *place)
        if row.get("type") != "gemini":
            return []
        turns = self.session.said("assistant", said, *place)
        for call in records(row.get("toolCalls")):
            turns += self.session.called(string(call.get("name")), call.get("args"), *place)
        return turns


class GeminiDocument:
    """Older versions kept a session as one JSON document, and rewrote it after each message."""

    def recognises(self, path: Path) -> bool:
        if path.suffix == ".json":
            with suppress(BadRecord):
                document = _document(path)
                return GeminiCli.recognises(document) and "messages" in document
        return False

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        try:
            yield Batch(GeminiCli(path, Session(harness), {}).turns(_document(path)))
        except BadRecord as error:
            yield Batch(problems=[f"the file was skipped: {error}"])


def _document(path: Path) -> Record:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return record(parse(file.read(MAX_RECORD_BYTES + 1)))


def _project_root(transcript: Path) -> str:
    for folder in transcript.absolute().parents[:3]:
        with suppress(OSError):
            return (folder / ".project_root").read_text("utf-8", "replace").strip()
    return ""
