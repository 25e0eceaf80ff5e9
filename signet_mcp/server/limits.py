"""Refusing a line that is too long or too deep to parse."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from signet_mcp.errors import FAR_TOO_LARGE
from signet_mcp.json_limits import TOO_DEEP
from signet_mcp.server.jsonrpc import INVALID_REQUEST, PARSE_ERROR, Message, ProtocolError
from signet_sync.nesting import MAX_NESTING, is_too_deep

# The largest memory fits even if every byte of it is spelt as an escape.
MAX_LINE_BYTES = 8 * 1024 * 1024
_TOO_LONG = ProtocolError(INVALID_REQUEST, FAR_TOO_LARGE)

# Clients write a request's id before or after its `params`, so it is near one end of the line.
_END_BYTES = 512
_ID = r'"id"\s*:\s*(-?(?:0|[1-9]\d{0,17})|"[^"\\]*")\s*'
_FIELD = r'"\w+"\s*:\s*"[^"\\]*"\s*'
_ID_AT_START = re.compile(rf"\A\s*\{{\s*(?:{_FIELD},\s*)*{_ID},", re.ASCII)
_ID_AT_END = re.compile(rf",\s*{_ID}(?:,\s*{_FIELD})*\}}\s*\Z", re.ASCII)


def messages_within_limits(stream: BinaryIO, send: Callable[[Message], None]) -> Iterator[Any]:
    """Any other line is answered here, under its own id so that its client stops waiting."""
    while raw := stream.readline(MAX_LINE_BYTES):
        if len(raw) == MAX_LINE_BYTES and not raw.endswith(b"\n"):
            # At once, since the line may never end.
            send(_refusal(leading := _leading_id(raw), _TOO_LONG))
            trailing = _trailing_id(_skip_line(stream, raw))
            if leading is None and trailing is not None:
                send(_refusal(trailing, _TOO_LONG))
            continue
        try:
            yield _parse(raw)
        except ProtocolError as error:
            send(_refusal(_leading_id(raw) or _trailing_id(raw), error))


def _parse(raw: bytes) -> Any:
    """None for a line that is not JSON, and so asks for no answer."""
    try:
        message = json.loads(raw.decode("utf-8", "surrogateescape"))
    except json.JSONDecodeError:
        return None
    except ValueError as error:  # A number of thousands of digits.
        raise ProtocolError(PARSE_ERROR, "A number has too many digits. Shorten it.") from error
    except RecursionError as error:
        raise ProtocolError(INVALID_REQUEST, TOO_DEEP) from error
    if raw.count(b"[") + raw.count(b"{") > MAX_NESTING and is_too_deep(message):
        raise ProtocolError(INVALID_REQUEST, TOO_DEEP)
    return message


def _skip_line(stream: BinaryIO, read: bytes) -> bytes:
    """Returns how the line ends."""
    while not read.endswith(b"\n") and (more := stream.readline(1 << 20)):
        read = read[-_END_BYTES:] + more
    return read


def _leading_id(raw: bytes) -> str | None:
    found = _ID_AT_START.search(raw[:_END_BYTES].decode(errors="replace"))
    return found[1] if found else None


def _trailing_id(raw: bytes) -> str | None:
    found = _ID_AT_END.search(raw[-_END_BYTES:].decode(errors="replace"))
    return found[1] if found else None


def _refusal(spelt_id: str | None, error: ProtocolError) -> Message:
    return error.reply_to(json.loads(spelt_id or "null", strict=False))
