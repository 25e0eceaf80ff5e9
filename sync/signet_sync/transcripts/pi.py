"""Pi's session log, which Oh My Pi and OpenClaw use as well."""

import re

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import Record, moment, record, records, string, text
from signet_sync.transcripts.turns import Session, Turn

_DEVICE = "xd://"  # Oh My Pi calls an MCP tool by writing to such a path.


class Pi(Parser):
    marker = re.compile(rb'"(?:session|user|assistant)"')

    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "session" and "id" in row

    def turns(self, row: Record) -> list[Turn]:
        if row.get("type") == "session":
            self.session.key, self.session.cwd = string(row.get("id")), string(row.get("cwd"))
        self.session.key = self.session.key or self.path.stem
        return entry_turns(self.session, row)


class OhMyPi(Pi):
    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "title" and "pad" in row


def entry_turns(session: Session, entry: Record) -> list[Turn]:
    message = record(entry.get("message")) if entry.get("type") == "message" else {}
    content = message.get("content")
    place = string(entry.get("id")), moment(entry.get("timestamp") or message.get("timestamp"))
    if message.get("role") == "user" and not message.get("synthetic"):
        return session.said("user", text(content), *place, typed=_is_from_the_person(message))
    if message.get("role") != "assistant":
        return []
    turns = session.said("assistant", text(content), *place)
    for block in records(content):
        if block.get("type") == "toolCall":
            turns += session.called(*_call(block), *place)
    return turns


def _is_from_the_person(message: Record) -> bool:
    # OpenClaw also answers other people, in chat channels.
    is_owner = record(message.get("__openclaw")).get("senderIsOwner") is not False
    return is_owner and message.get("attribution", "user") == "user"


def _call(block: Record) -> tuple[str, object]:
    arguments = record(block.get("arguments"))
    path = string(arguments.get("path"))
    if block.get("name") == "write" and path.startswith(_DEVICE):
        return path.removeprefix(_DEVICE), arguments.get("content")
    return string(block.get("name")), arguments
