"""The wire between a client and the leader: one JSON line each way, one call per connection.

A request is `{protocol, version, id, retry, operation, arguments, caller, workspace}`. The reply is
`{result, text}`, `{error}`, or `{stepping_down}` when the client should call the next leader. An
error has `failed` if the request was not at fault, or `elsewhere` if it is for another workspace.
Fields are only ever added, so that a server started before an upgrade keeps working after it.
"""

import json
import socket
import time
from typing import Any

PROTOCOL = 1
# Of a request. A reply has no limit: an export carries a turn whole, however long it is.
MAX_FRAME_BYTES = 16 * 1024 * 1024
# Not an operation: the connection stays open to show that a server is running.
ATTACH = "attach"

Frame = dict[str, Any]


def encode(frame: Frame) -> bytes:
    return json.dumps(frame, separators=(",", ":")).encode() + b"\n"


def receive(connection: socket.socket, deadline: float, limit: float = float("inf")) -> Frame:
    """Raises TimeoutError at the deadline, and ConnectionError for a cut or malformed frame."""
    data = bytearray()
    while not data.endswith(b"\n"):
        connection.settimeout(max(deadline - time.monotonic(), 0.001))
        chunk = connection.recv(1 << 16)
        data += chunk
        if not chunk or len(data) > limit:
            raise ConnectionError("incomplete frame")
    try:
        frame = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ConnectionError("malformed frame") from error
    if not isinstance(frame, dict):
        raise ConnectionError("malformed frame")
    return frame
