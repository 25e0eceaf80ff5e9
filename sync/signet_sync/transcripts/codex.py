"""Codex rollouts, which tell each message up to three times over.

Completed items are the cleanest telling, then the events of older versions. Response items, the
conversation as the model saw it, serve only until one of those turns up.
"""

import re
from datetime import datetime

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import Record, moment, record, string, text, texts
from signet_sync.transcripts.turns import Role, Turn, digest

_ITEM_ROLES: dict[str, Role] = {"UserMessage": "user", "AgentMessage": "assistant"}
_EVENT_ROLES: dict[str, Role] = {"user_message": "user", "agent_message": "assistant"}
_ITEM_TOOLS = {"CommandExecution": "shell", "WebSearch": "web_search", "ImageView": "view_image"}
_BOILERPLATE = re.compile(r"\s*(# AGENTS\.md instructions|<([\w ]+)[^>]{0,200}>.*</\2>\s*$)", re.S)
_OLDEST_CWD = re.compile(r"<cwd>([^<]+)</cwd>")


class Codex(Parser):
    marker = re.compile(
        rb'"(?:session_meta|item_completed|(?:user_|agent_)?message|\w+_call|instructions)"'
    )

    @staticmethod
    def recognises(row: Record) -> bool:
        enveloped = row.get("type") in ("session_meta", "response_item", "event_msg")
        return (enveloped and "payload" in row) or _is_bare_header(row)

    def turns(self, row: Record) -> list[Turn]:
        payload = record(row.get("payload", row))
        if row.get("type") == "session_meta" or _is_bare_header(row):
            self._begin(payload)
            return []
        ordinal = row.get("ordinal")
        if isinstance(ordinal, int) and ordinal < self.notes.get("inherited_below", 0):
            return []
        self.session.key = self.session.key or self.path.stem
        time = moment(payload.get("completed_at_ms")) or moment(row.get("timestamp"))
        if row.get("type") == "event_msg":
            return self._event(payload, time)
        if record(row.get("metadata")).get("compaction_output") or self.notes.get("has_items"):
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
        session.thread = own_id if session.delegated else ""
        self.notes["has_items"] = meta.get("history_mode") == "paginated"
        if isinstance(start := meta.get("subagent_history_start_ordinal"), int):
            self.notes["inherited_below"] = start

    def _event(self, event: Record, time: datetime | None) -> list[Turn]:
        if role := _EVENT_ROLES.get(string(event.get("type"))):
            self.notes["has_events"] = True
            return self._message("event", role, string(event.get("message")), "", time)
        item = record(event.get("item")) if event.get("type") == "item_completed" else {}
        own_id = string(item.get("id"))
        if role := _ITEM_ROLES.get(string(item.get("type"))):
            self.notes["has_items"] = True
            return self._message("item", role, text(item.get("content")), own_id, time)
        if item.get("type") == "Plan":
            return self.session.said("assistant", string(item.get("text")), own_id, time)
        if not self.notes.get("has_items"):
            return []
        return self.session.called(*_item_call(item), own_id, time)

    def _response(self, item: Record, time: datetime | None) -> list[Turn]:
        kind, own_id = string(item.get("type")), string(item.get("id"))
        if kind.endswith("_call"):
            tool = string(item.get("namespace")) + "." + (string(item.get("name")) or kind)
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            own_id = own_id or string(item.get("call_id"))
            return self.session.called(tool.lstrip("."), arguments, own_id, time)
        if kind != "message" or self.notes.get("has_events"):
            return []
        if item.get("role") == "assistant":
            return self._message("response", "assistant", text(item.get("content")), own_id, time)
        if item.get("role") == "user":
            return self._message("response", "user", self._typed_part(item), own_id, time)
        return []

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
    ) -> list[Turn]:
        """Return the message, unless it is the last one again in another telling."""
        if not said:
            return []
        words = digest(role, said.strip())
        last_words, tellings = self.notes.get("last", ("", []))
        is_echo = words == last_words and telling not in tellings
        self.notes["last"] = [words, [*tellings, telling] if is_echo else [telling]]
        return [] if is_echo else self.session.said(role, said, own_id, time)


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
