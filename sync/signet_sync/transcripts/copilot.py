"""Copilot: the event log that its CLI writes, and that VS Code writes for its own chats."""

import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from signet_sync.tool_calls import read_result
from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import (
    BadRecord,
    Record,
    document,
    moment,
    record,
    records,
    string,
)
from signet_sync.transcripts.turns import Item

_HOOK_GUIDANCE = re.compile(r'\n\nTool "[^"\n]{1,200}" \w+\. Additional guidance from ')


class CopilotCli(Parser):
    marker = re.compile(
        rb'"(?:session\.(?:start|resume|context_changed)|(?:user|assistant)\.message'
        rb'|tool\.execution_complete|abort)"'
    )

    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "session.start" and "copilotVersion" in record(row.get("data"))

    def read(self, row: Record) -> list[Item]:
        session, kind, data = self.session, string(row.get("type")), record(row.get("data"))
        session.key = session.key or string(data.get("sessionId")) or self._named_by_path()
        # A subagent's events lie among its parent's.
        session.thread = string(row.get("agentId") or data.get("parentToolCallId"))
        session.delegated = bool(session.thread)
        place = string(row.get("id")), moment(row.get("timestamp"))
        if kind.startswith("session."):
            context = record(data.get("context", data))
            session.cwd = session.cwd or string(context.get("cwd"))
            session.branch = string(context.get("branch")) or session.branch
        elif kind == "user.message":
            source = string(data.get("source")) or "user"
            if data.get("isAutopilotContinuation") or source.startswith(("skill", "system")):
                return []
            return session.prompted(string(data.get("content")), *place, typed=source == "user")
        elif kind == "assistant.message":
            items = session.replied(string(data.get("content")), *place)
            for call in records(data.get("toolRequests")):
                # Spelled as other harnesses do, so that it is known for a call to Signet.
                tool = re.sub("^signet-", "signet_", string(call.get("name")))
                call_id = string(call.get("toolCallId"))
                items += session.called(tool, call.get("arguments"), call_id, *place)
            return items
        elif kind == "tool.execution_complete":
            call_id = string(data.get("toolCallId"))
            said = record(data.get("error")).get("message") or record(data.get("result")).get(
                "content"
            )
            output = _HOOK_GUIDANCE.split(string(said), maxsplit=1)[0]
            code = record(data.get("shellExecution")).get("exitCode")
            ending = read_result(output, self._is_error(call_id, data), code)
            return session.ended(call_id, ending, *place)
        elif kind == "abort":
            return session.interrupted()
        return []

    def _is_error(self, call_id: str, data: Record) -> bool | None:
        """A command counts as a success whatever its exit code, so its output has to tell."""
        if data.get("success") is False:
            return True
        return None if self.session.awaits_command(call_id) else False

    def _named_by_path(self) -> str:
        return self.path.absolute().parent.name if self.path.stem == "events" else self.path.stem


class VsCode(CopilotCli):
    @staticmethod
    def recognises(row: Record) -> bool:
        return row.get("type") == "session.start" and "vscodeVersion" in record(row.get("data"))

    def read(self, row: Record) -> list[Item]:
        time = moment(row.get("timestamp"))
        if row.get("type") == "session.start":
            self.notes["started"] = time.timestamp() if time else 0
            self.session.cwd = _workspace_folder(self.path)
        # On reopening a chat whose log it has pruned, VS Code writes the old turns under new ids.
        elif time and time.timestamp() < self.notes.get("started", 0):
            return []
        return super().read(row)


def _workspace_folder(transcript: Path) -> str:
    """A window's storage has a `workspace.json`, two folders above its transcripts."""
    with suppress(OSError, BadRecord):
        storage = transcript.absolute().parent.parent.parent
        address = string(document(storage / "workspace.json").get("folder"))
        if address.startswith("file:///"):
            return unquote(address.removeprefix("file://"))
    return ""
