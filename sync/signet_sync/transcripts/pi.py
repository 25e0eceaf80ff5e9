"""Pi's session log, which Oh My Pi and OpenClaw use as well."""

import re

from signet_sync.tool_calls import read_result
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import Record, moment, record, records, string, text
from signet_sync.transcripts.session import Earlier, Session
from signet_sync.transcripts.turns import Item

_PERSON = "external_user"
_DEVICE = "xd://"  # Oh My Pi calls an MCP tool by writing to such a path.


class Pi(Parser):
    marker = re.compile(rb'"(?:session|user|assistant|toolResult)"')

    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "session" and "id" in row

    def read(self, row: Record) -> list[Item]:
        if row.get("type") == "session":
            self.session.key, self.session.cwd = string(row.get("id")), string(row.get("cwd"))
        self.session.key = self.session.key or self.path.stem
        return read_entry(self.session, row)


class OhMyPi(Pi):
    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "title" and "pad" in row


def read_entry(session: Session, entry: Record) -> list[Item]:
    message = record(entry.get("message")) if entry.get("type") == "message" else {}
    content = message.get("content")
    place = string(entry.get("id")), moment(entry.get("timestamp") or message.get("timestamp"))
    if message.get("role") == "user" and not message.get("synthetic"):
        was_typed = _is_from_the_person(message) and not session.delegated
        # OpenClaw marks what one of its sessions sends to another, and what it sends itself.
        is_external = record(message.get("provenance")).get("kind", _PERSON) == _PERSON
        said = text(content)
        earlier = Earlier(said, was_typed)
        return session.prompted(said, *place, typed=was_typed and is_external, earlier=earlier)
    if message.get("role") == "toolResult":
        exit_code = record(message.get("details")).get("exitCode")
        ending = read_result(text(content), message.get("isError") is True, exit_code)
        return session.ended(string(message.get("toolCallId")), ending, *place)
    if message.get("role") != "assistant":
        return []
    items = session.replied(text(content), *place)
    for block in records(content):
        if block.get("type") == "toolCall":
            items += session.called(*_call(block), string(block.get("id")), *place)
    return items + session.interrupted() if message.get("stopReason") == "aborted" else items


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
