"""Kimi Code: an event log. Only its `context.*` events are read; the others repeat them."""

import re
from contextlib import suppress
from pathlib import Path

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import BadRecord, Record, moment, parse, record, string, text
from signet_sync.transcripts.text import Blocks
from signet_sync.transcripts.turns import Turn

_BOILERPLATE = Blocks("system-reminder", "hook_result", "system")


class KimiCode(Parser):
    marker = re.compile(rb'"(?:context\.append_message|content\.part|tool\.call|profile\.bind)"')

    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "metadata" and "protocol_version" in row

    def turns(self, row: Record) -> list[Turn]:
        session = self.session
        if not session.key:
            self._begin(string(row.get("agentId")) or "main")
        session.cwd = session.cwd or string(record(row.get("environmentDisclosure")).get("cwd"))
        if row.get("type") == "context.append_message":
            return self._prompt(record(row.get("message")), row)
        event = record(row.get("event")) if row.get("type") == "context.append_loop_event" else {}
        place = string(event.get("uuid")), moment(row.get("time"))
        if event.get("type") == "content.part":
            return session.said("assistant", text([event.get("part")]), *place)
        if event.get("type") == "tool.call":
            return session.called(string(event.get("name")), event.get("args"), *place)
        return []

    def _prompt(self, message: Record, row: Record) -> list[Turn]:
        origin = record(message.get("origin")).get("kind", "user")
        if message.get("role") != "user" or origin != "user":
            return []
        said = _BOILERPLATE.strip(text(message.get("content")))
        return self.session.said("user", said, string(message.get("id")), moment(row.get("time")))

    def _begin(self, agent: str) -> None:
        """The log lies at `<session>/agents/<agent>/wire.jsonl`, and never names its session."""
        folder = self.path.absolute().parent
        if folder.parent.name == "agents":
            agent, folder = folder.name, folder.parent.parent
        state, session = _state(folder), self.session
        session.key = string(state.get("id")) or folder.name or self.path.stem
        session.cwd = string(state.get("cwd"))
        session.delegated = agent != "main"
        session.thread = agent if session.delegated else ""


def _state(folder: Path) -> Record:
    with suppress(OSError, BadRecord):
        return record(parse((folder / "state.json").read_text("utf-8", "replace")))
    return {}
