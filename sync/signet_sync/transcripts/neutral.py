"""The neutral format: one whole session on each line. A line with a mistake is skipped whole."""

import ast
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import get_args

from signet_sync.tool_calls import Outcome, read_result
from signet_sync.transcripts import chat_exports
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import BadRecord, Record, identifier, moment, string, text
from signet_sync.transcripts.session import Earlier, Session
from signet_sync.transcripts.turns import Item, Role, Turn, digest
from signet_sync.typed_text import without_injections

_ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
_LONGEST_LABEL = 1000
_LONGEST_LITERAL = 20_000
_NOT_CONVERSATION = ("system", "developer", "tool", "function")


class Neutral(Parser):
    strict = True

    @staticmethod
    def recognises(row: Record) -> bool:
        is_neutral = "messages" in row and not {"sessionId", "type"} & {*row}
        return "session_key" in row or is_neutral or chat_exports.recognises(row)

    def read(self, row: Record) -> list[Item]:
        if chat_exports.recognises(row):
            return chat_exports.read(row)
        key, messages = _label(row, "session_key"), row.get("messages")
        if not key:
            raise BadRecord('it has no "session_key"; give the session one')
        if not isinstance(messages, list):
            raise BadRecord('"messages" must be a list of {"role", "content"} objects')
        session = _NeutralSession(_label(row, "harness") or self.session.harness, key)
        session.project, session.branch = _label(row, "project"), string(row.get("branch"))
        session.folder = string(row.get("cwd"))
        session.thread, time = _opening(session.project, messages, _time(row))
        items, follows_command = list[Item](), False
        for number, message in enumerate(messages, 1):
            try:
                role, said = _speech(message)
                if not (said or _is_call(message)):
                    continue
                place = _label(message, "id") or f"#{number}", (time := _time(message) or time)
                session.branch = string(message.get("branch")) or session.branch
                if role is None:
                    items += _call(session, message, *place)
                elif role == "assistant":
                    items += _spoken_by(message, session.replied(said, *place))
                else:
                    typed = not follows_command and message.get("typed") is not False
                    prompt = session.prompted(said, *place, typed=typed, earlier=Earlier(said))
                    items += _spoken_by(message, prompt)
                # A command that the model carries out is followed by its expanded template.
                follows_command = said.startswith("<command-message>")
            except BadRecord as error:
                raise BadRecord(f"in message {number}, {error}") from None
        return items


class _NeutralSession(Session):
    def turn_key(self, role: Role, text: str, own_id: str, time: datetime | None) -> str:
        return digest(self.harness, self.key, self.thread, own_id, role, text)


def _opening(
    project: str, messages: list[Record], began: datetime | None
) -> tuple[str, datetime | None]:
    """Return the session's thread, and the time of the messages that precede any with a time.

    Sessions that share a key differ in how they open. One that has grown does not.
    """
    thread, first_time = "", began
    with suppress(BadRecord):  # Reported when the message itself is read.
        for message in messages:
            if said := _speech(message)[1]:
                thread = thread or digest(project, _time(message) or began, said)[:12]
                if first_time := first_time or _time(message):
                    break
    return thread, first_time


def _spoken_by(message: Record, items: list[Item]) -> list[Item]:
    speaker = _label(message, "name")
    return [replace(i, speaker=speaker) if speaker and isinstance(i, Turn) else i for i in items]


def _is_call(message: Record) -> bool:
    """Without `input`, a tool message is only some tool's output, as chat APIs write it."""
    return string(message["role"]).strip().lower() == "tool" and "input" in message


def _call(session: Session, message: Record, own_id: str, time: datetime | None) -> list[Item]:
    if not (name := _label(message, "name")):
        raise BadRecord('a tool call needs the tool\'s "name"')
    is_error, outcome = message.get("is_error"), message.get("outcome")
    if not isinstance(is_error, bool | None):
        raise BadRecord('"is_error" must be true or false')
    if outcome is not None and outcome not in get_args(Outcome):
        raise BadRecord(f'"outcome" must be one of {", ".join(get_args(Outcome))}')
    ending = read_result(text(message.get("output")), is_error, message.get("exit_code"))
    if feedback := string(message.get("feedback")):
        ending = ending._replace(outcome="refused", feedback=feedback)
    items = session.called(name, _arguments(message["input"]), own_id, own_id, time)
    ending = ending._replace(outcome=outcome or ending.outcome)
    return items + session.ended(own_id, ending, own_id, time)


def _arguments(given: object) -> object:
    """A converter written in Python may have printed the arguments with `str`."""
    if isinstance(given, str) and given.startswith("{'") and len(given) < _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(given)
    return given


def _speech(message: object) -> tuple[Role | None, str]:
    if not isinstance(message, dict):
        raise BadRecord('there must be an object with "role" and "content"')
    role = string(message.get("role")).strip().lower()
    if role in _NOT_CONVERSATION:
        return None, ""
    if role not in _ROLES:
        raise BadRecord('"role" must be "user" or "assistant"; a speaker\'s name goes in "name"')
    if "content" not in message or not isinstance(message["content"], str | list | None):
        raise BadRecord('"content" must be given, as text')
    return _ROLES[role], without_injections(text(message["content"]))


def _label(row: Record, field: str) -> str:
    value = row.get(field)
    if value is not None and type(value) not in (str, int):
        raise BadRecord(f'"{field}" must be text')
    if len(label := identifier(value).strip()) > _LONGEST_LABEL:
        raise BadRecord(f'"{field}" is over the limit of {_LONGEST_LABEL:,} characters; shorten it')
    return label


def _time(row: Record) -> datetime | None:
    value = row.get("timestamp")
    time = moment(value)
    if time is None and value not in (None, ""):
        raise BadRecord('"timestamp" must be ISO 8601, such as 2026-03-01T09:00:00Z')
    return time
