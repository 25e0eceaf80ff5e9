"""JSON-RPC's messages and error codes, and those that MCP adds."""

import json
from typing import Any

Message = dict[str, Any]
RequestId = str | int

PARSE_ERROR = -32700
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
CONNECTION_CLOSED = -32000
# Until revision 2026-07-28, which uses INVALID_PARAMS instead.
RESOURCE_NOT_FOUND = -32002
UNSUPPORTED_REVISION = -32022


class ProtocolError(Exception):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.message, self.data = code, message, data

    def reply_to(self, request_id: RequestId | None) -> Message:
        error: Message = {"code": self.code, "message": self.message}
        if self.data is not None:
            error["data"] = self.data
        return {"jsonrpc": "2.0", "id": request_id, "error": error}


def is_id(value: object) -> bool:
    return type(value) in (str, int)  # Not a bool.


def notification(method: str, **params: object) -> Message:
    return {"jsonrpc": "2.0", "method": method, **({"params": params} if params else {})}


def encode(message: Message | list[Message]) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"
