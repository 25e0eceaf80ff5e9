"""Kimi Code: an event log. Only its `context.*` events are read; the others repeat them."""

import re
from contextlib import suppress
from pathlib import Path

from signet_sync.tool_calls import as_fields, read_result
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import BadRecord, Record, moment, parse, record, string, text
from signet_sync.transcripts.session import joined
from signet_sync.transcripts.turns import Item
from signet_sync.typed_text import Blocks

_BOILERPLATE = Blocks("system-reminder", "hook_result", "system")


class KimiCode(Parser):
    marker = re.compile(
        rb'"(?:context\.append_message|content\.part|tool\.(?:call|result)|profile\.bind)"'
    )

    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "metadata" and "protocol_version" in row

    def read(self, row: Record) -> list[Item]:
        session = self.session
        if not session.key:
            self._begin(string(row.get("agentId")) or "main")
        session.cwd = session.cwd or string(record(row.get("environmentDisclosure")).get("cwd"))
        if row.get("type") == "context.append_message":
            return self._prompt(record(row.get("message")), row)
        event = record(row.get("event")) if row.get("type") == "context.append_loop_event" else {}
        place = string(event.get("uuid")), moment(row.get("time"))
        call_id = string(event.get("toolCallId"))
        if event.get("type") == "content.part":
            return session.replied(text([event.get("part")]), *place)
        if event.get("type") == "tool.call":
            return session.called(string(event.get("name")), event.get("args"), call_id, *place)
        if event.get("type") == "tool.result":
            result = record(event.get("result"))
            output = text(result.get("output"))
            ending = read_result(output, result.get("isError") is True)
            given = record(as_fields(output).get("answers"))
            answers = [(question, joined(answer)) for question, answer in given.items()]
            return session.ended(call_id, ending, place[0] or call_id, place[1], answers)
        return []

    def _prompt(self, message: Record, row: Record) -> list[Item]:
        origin, place = (
            record(message.get("origin")),
            (string(message.get("id")), moment(row.get("time"))),
        )
        if message.get("role") != "user":
            return []
        if origin.get("trigger") == "user-slash":  # The content is the command's template.
            arguments = string(origin.get("skillArgs") or origin.get("commandArgs"))
            return self.session.prompted(arguments, *place)
        if origin.get("kind", "user") != "user":
            return []
        return self.session.prompted(_BOILERPLATE.strip(text(message.get("content"))), *place)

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
