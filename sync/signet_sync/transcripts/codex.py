"""Codex rollouts, which tell each message up to three times over.

Completed items are the cleanest telling, then the events of older versions. Response items, the
conversation as the model saw it, serve only until one of those turns up.
"""

import re
from datetime import datetime

from signet_sync.tool_calls import Ending, as_fields, describe, is_question, read_result
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import Record, moment, record, records, string, text, texts
from signet_sync.transcripts.session import Answers, joined
from signet_sync.transcripts.turns import Item, Role, digest

_ITEM_ROLES: dict[str, Role] = {"UserMessage": "user", "AgentMessage": "assistant"}
_EVENT_ROLES: dict[str, Role] = {"user_message": "user", "agent_message": "assistant"}
_ITEM_TOOLS = {"CommandExecution": "shell", "WebSearch": "web_search", "ImageView": "view_image"}
_BOILERPLATE = re.compile(r"\s*(# AGENTS\.md instructions|<([\w ]+)[^>]{0,200}>.*</\2>\s*$)", re.S)
_SUCCESSES = ("Success. Updated the following files", "Plan updated")
_OLDEST_CWD = re.compile(r"<cwd>([^<]+)</cwd>")


class Codex(Parser):
    marker = re.compile(
        rb'"(?:session_meta|item_completed|(?:user_|agent_)?message|\w+_call(?:_output)?'
        rb'|instructions|turn_aborted|turn_context)"'
    )

    @staticmethod
    def recognises(row: Record) -> bool:
        enveloped = row.get("type") in ("session_meta", "response_item", "event_msg")
        return (enveloped and "payload" in row) or _is_bare_header(row)

    def read(self, row: Record) -> list[Item]:
        payload = record(row.get("payload", row))
        if row.get("type") == "session_meta" or _is_bare_header(row):
            self._begin(payload)
            return []
        ordinal = row.get("ordinal")
        if isinstance(ordinal, int) and ordinal < self.notes.get("inherited_below", 0):
            return []
        self.session.key = self.session.key or self.path.stem
        time = moment(payload.get("completed_at_ms")) or moment(row.get("timestamp"))
        if row.get("type") == "turn_context":
            self.session.folder = string(payload.get("cwd"))
        if row.get("type") == "event_msg":
            return self._event(payload, time)
        if record(row.get("metadata")).get("compaction_output"):
            return []
        return self._response(payload, time)

    def _begin(self, meta: Record) -> None:
        session = self.session
        if session.key:
            return  # A subagent's file repeats its parent's header.
        own_id = string(meta.get("id"))
        session.key, session.cwd = string(meta.get("session_id")) or own_id, string(meta.get("cwd"))
        session.delegated = meta.get("thread_source") == "subagent" or (
            "subagent" in record(meta.get("source"))
        )
        session.branch = string(record(meta.get("git")).get("branch"))
        session.thread = own_id if session.delegated else ""
        self.notes["has_items"] = meta.get("history_mode") == "paginated"
        if isinstance(start := meta.get("subagent_history_start_ordinal"), int):
            self.notes["inherited_below"] = start

    def _event(self, event: Record, time: datetime | None) -> list[Item]:
        if role := _EVENT_ROLES.get(string(event.get("type"))):
            self.notes["has_events"] = True
            return self._message("event", role, string(event.get("message")), "", time)
        if event.get("type") == "turn_aborted":
            return self.session.interrupted()
        item = record(event.get("item")) if event.get("type") == "item_completed" else {}
        own_id = string(item.get("id"))
        if role := _ITEM_ROLES.get(string(item.get("type"))):
            self.notes["has_items"] = True
            return self._message("item", role, text(item.get("content")), own_id, time)
        if item.get("type") == "Plan":
            return self.session.replied(string(item.get("text")), own_id, time)
        if not self.notes.get("has_items"):
            return []
        items = self.session.called(*_item_call(item), own_id, own_id, time)
        return items and items + self.session.ended(own_id, _item_ending(item), own_id, time)

    def _response(self, item: Record, time: datetime | None) -> list[Item]:
        kind, own_id = string(item.get("type")), string(item.get("id"))
        call_id = string(item.get("call_id"))
        if kind.endswith("_call"):
            return self._call(item, call_id, own_id or call_id, time)
        if kind.endswith("_call_output") and call_id in self.session.open_calls:
            output = text(item.get("output")) or string(record(item.get("output")).get("content"))
            ending, answers = _output_ending(output), _answers(output)
            return self.session.ended(call_id, ending, own_id or call_id, time, answers)
        if kind != "message" or self.notes.get("has_events") or self.notes.get("has_items"):
            return []
        if item.get("role") == "assistant":
            return self._message("response", "assistant", text(item.get("content")), own_id, time)
        if item.get("role") == "user":
            return self._message("response", "user", self._typed_part(item), own_id, time)
        return []

    def _call(self, item: Record, call_id: str, own_id: str, time: datetime | None) -> list[Item]:
        name = string(item.get("name")) or string(item.get("type"))
        tool = f"{string(item.get('namespace'))}.{name}".lstrip(".")
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        # Completed items tell of every other call.
        has_no_item = is_question(tool) or describe(tool, arguments).kind == "todo"
        if self.notes.get("has_items") and not has_no_item:
            return []
        items = self.session.called(tool, arguments, call_id, own_id, time)
        # The answers will name their questions only by id.
        for asked in records(as_fields(arguments).get("questions")) if is_question(tool) else ():
            items += self.session.replied(string(asked.get("question")), own_id, time)
        return items

    def _typed_part(self, item: Record) -> str:
        parts = texts(item.get("content"))
        if not self.session.cwd and (cwd := _OLDEST_CWD.search("".join(parts))):
            self.session.cwd = cwd[1]
        metadata = record(item.get("internal_chat_message_metadata_passthrough"))
        kinds = metadata.get("content_item_kinds")
        if isinstance(kinds, list) and "user.text" not in kinds:
            return ""
        return text([part for part in parts if not _BOILERPLATE.match(part)])

    def _message(
        self, telling: str, role: Role, said: str, own_id: str, time: datetime | None
    ) -> list[Item]:
        """Return the message, unless it is the last one again in another telling."""
        if not said:
            return []
        words = digest(role, said.strip())
        last_words, tellings = self.notes.get("last", ("", []))
        is_echo = words == last_words and telling not in tellings
        self.notes["last"] = [words, [*tellings, telling] if is_echo else [telling]]
        if is_echo:
            return []
        say = self.session.prompted if role == "user" else self.session.replied
        return say(said, own_id, time)


def _is_bare_header(row: Record) -> bool:
    return row.keys() >= {"id", "timestamp", "instructions"} and "type" not in row


def _item_call(item: Record) -> tuple[str, object]:
    kind = string(item.get("type"))
    if kind == "FileChange":
        return "apply_patch", {"path": list(record(item.get("changes")))}
    if kind.endswith("ToolCall"):
        names = (string(item.get(part)) for part in ("server", "namespace", "tool"))
        return ".".join(filter(None, names)), item.get("arguments")
    return _ITEM_TOOLS.get(kind, ""), item


def _item_ending(item: Record) -> Ending:
    status, exit_code = item.get("status"), item.get("exit_code")
    streams = text([item.get("stdout"), item.get("stderr")])
    output = string(item.get("aggregated_output")) or streams
    if status == "declined":
        is_blocked = read_result(output).outcome == "blocked"
        return Ending("blocked" if is_blocked else "refused")
    is_error = status == "failed" if status in ("completed", "failed") else None
    return read_result(output, is_error, exit_code)._replace(feedback="")


def _output_ending(output: str) -> Ending:
    fields = as_fields(output)
    if "exit_code" in (metadata := record(fields.get("metadata"))):
        return read_result(string(fields.get("output")), None, metadata["exit_code"])
    if output.startswith(("apply_patch verification failed", "patch rejected:")):
        return Ending("failed")
    return read_result(output, False if output.startswith(_SUCCESSES) else None)


def _answers(output: str) -> Answers:
    answers = []
    for each in record(as_fields(output).get("answers")).values():
        parts = [string(part) for part in texts(record(each).get("answers"))]
        answers.append(("", joined([part.removeprefix("user_note: ") for part in parts])))
    return answers
