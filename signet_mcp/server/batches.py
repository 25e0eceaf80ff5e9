"""JSON-RPC batches, which revision 2025-03-26 requires and the SDK lacks. Standard library only."""

import json
from dataclasses import dataclass
from typing import Any

from signet_mcp.server.limits import INVALID_REQUEST

_INVALID = {
    "jsonrpc": "2.0",
    "id": None,
    "error": {"code": INVALID_REQUEST, "message": "A batch is a list of JSON-RPC messages."},
}


@dataclass
class _Batch:
    waiting: set[str | int]
    replies: list[Any]


class Batches:
    """A batch's messages are handled one by one, and their replies held until all are there."""

    def __init__(self) -> None:
        self._open: list[_Batch] = []

    def split(self, messages: list[Any]) -> tuple[list[str], str]:
        """The lines to handle, and what to send at once."""
        if not messages:
            return [], _line(_INVALID)
        valid = [message for message in messages if _is_message(message)]
        ids = {message["id"] for message in valid if "id" in message}
        batch = _Batch(ids, [_INVALID] * (len(messages) - len(valid)))
        if batch.waiting:
            self._open.append(batch)
        is_answered = batch.replies and not batch.waiting
        return list(map(_line, valid)), _line(batch.replies) if is_answered else ""

    def outgoing(self, line: str) -> str:
        """What to send for a line: itself, nothing yet, or its whole batch."""
        if not self._open:
            return line
        reply = json.loads(line)
        if not isinstance(reply, dict) or "method" in reply:
            return line
        for batch in self._open:
            if reply.get("id") in batch.waiting:
                batch.waiting.remove(reply["id"])
                batch.replies.append(reply)
                if batch.waiting:
                    return ""
                self._open.remove(batch)
                return _line(batch.replies)
        return line


def _is_message(message: Any) -> bool:
    match message:
        case {"jsonrpc": "2.0", "method": str()}:
            is_id = type(message.get("id", 0)) in (str, int)
            return is_id and isinstance(message.get("params", {}), dict)
    return False


def _line(message: Any) -> str:
    return json.dumps(message, separators=(",", ":")) + "\n"
