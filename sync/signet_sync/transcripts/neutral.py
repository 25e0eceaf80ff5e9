"""The neutral format: one whole session on each line. A line with a mistake is skipped whole."""

from datetime import datetime

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import BadRecord, Record, identifier, moment, string, text
from signet_sync.transcripts.text import without_injections
from signet_sync.transcripts.turns import Role, Turn, digest

_ROLES: dict[str, Role] = {
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "model": "assistant",
}
_LONGEST_LABEL = 1000
_NOT_CONVERSATION = ("system", "developer", "tool", "function")


class Neutral(Parser):
    strict = True

    @staticmethod
    def recognises(row: Record) -> bool:
        return "session_key" in row or ("messages" in row and not {"sessionId", "type"} & {*row})

    def turns(self, row: Record) -> list[Turn]:
        key, messages = _label(row, "session_key"), row.get("messages")
        if not key:
            raise BadRecord('it has no "session_key"; give the session one')
        if not isinstance(messages, list):
            raise BadRecord('"messages" must be a list of {"role", "content"} objects')
        harness, project = _label(row, "harness") or self.session.harness, _label(row, "project")
        began, thread, turns = _time(row), "", []
        for number, message in enumerate(messages, 1):
            try:
                role, said = _speech(message)
                if role is None or not said:
                    continue
                locator, time = _label(message, "id") or f"#{number}", _time(message) or began
                speaker = _label(message, "name")
            except BadRecord as error:
                raise BadRecord(f"in message {number}, {error}") from None
            # Sessions that share a key differ in how they open. One that has grown does not.
            thread = thread or digest(project, time, said)[:12]
            place = (harness, key, thread, locator)
            identity = digest(*place, role, said)
            typed = role == "user"
            turns.append(Turn(identity, *place, role, said, typed, time, speaker, project=project))
        return turns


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
