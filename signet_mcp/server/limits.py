"""Refusing a line that is too long or too deep to parse. Standard library only."""

import json
import re
from collections.abc import Callable, Iterator
from typing import BinaryIO

from signet_mcp.errors import FAR_TOO_LARGE
from signet_mcp.json_limits import TOO_DEEP
from signet_sync.nesting import MAX_NESTING, is_too_deep

# The largest memory fits even if every byte of it is spelt as an escape.
MAX_LINE_BYTES = 8 * 1024 * 1024
INVALID_REQUEST = -32600

# Clients write a request's id before or after its `params`, so it is near one end of the line.
_END_BYTES = 512
_ID = r'"id"\s*:\s*(-?(?:0|[1-9]\d{0,17})|"[^"\\]*")\s*'
_FIELD = r'"\w+"\s*:\s*"[^"\\]*"\s*'
_ID_AT_START = re.compile(rf"\A\s*\{{\s*(?:{_FIELD},\s*)*{_ID},", re.ASCII)
_ID_AT_END = re.compile(rf",\s*{_ID}(?:,\s*{_FIELD})*\}}\s*\Z", re.ASCII)


def lines_within_limits(stream: BinaryIO, send: Callable[[str], None]) -> Iterator[str]:
    """Any other line is answered here, under its own id so that its client stops waiting."""
    while raw := stream.readline(MAX_LINE_BYTES):
        if len(raw) == MAX_LINE_BYTES and not raw.endswith(b"\n"):
            # At once, since the line may never end.
            send(_refusal(leading := _leading_id(raw), FAR_TOO_LARGE))
            trailing = _trailing_id(_skip_line(stream, raw))
            if leading is None and trailing is not None:
                send(_refusal(trailing, FAR_TOO_LARGE))
        elif _nests_too_deeply(line := raw.decode("utf-8", "surrogateescape")):
            send(_refusal(_leading_id(raw) or _trailing_id(raw), TOO_DEEP))
        else:
            yield line


def _skip_line(stream: BinaryIO, read: bytes) -> bytes:
    """Returns how the line ends."""
    while not read.endswith(b"\n") and (more := stream.readline(1 << 20)):
        read = read[-_END_BYTES:] + more
    return read


def _nests_too_deeply(line: str) -> bool:
    if line.count("[") + line.count("{") <= MAX_NESTING:
        return False
    try:
        return is_too_deep(json.loads(line))
    except (ValueError, RecursionError) as error:
        return isinstance(error, RecursionError)


def _leading_id(raw: bytes) -> str | None:
    found = _ID_AT_START.search(raw[:_END_BYTES].decode(errors="replace"))
    return found[1] if found else None


def _trailing_id(raw: bytes) -> str | None:
    found = _ID_AT_END.search(raw[-_END_BYTES:].decode(errors="replace"))
    return found[1] if found else None


def _refusal(spelt_id: str | None, cause: str) -> str:
    error = {"code": INVALID_REQUEST, "message": cause}
    request_id = json.loads(spelt_id or "null", strict=False)
    return json.dumps({"jsonrpc": "2.0", "id": request_id, "error": error}) + "\n"
