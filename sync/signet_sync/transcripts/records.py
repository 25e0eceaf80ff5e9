"""Lenient access to JSON that another program wrote: a field of the wrong type reads as empty."""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from signet_sync.nesting import MAX_NESTING, is_too_deep

Record = dict[str, Any]

MAX_RECORD_BYTES = 64 * 2**20
TOO_LARGE = "it is over the limit of 64 MB"
_TOO_DEEP = f"its JSON is nested over the limit of {MAX_NESTING} levels"
_SURROGATE = re.compile("[\ud800-\udfff]")
_LATEST_EPOCH_SECONDS = 1e11  # The year 5138 as seconds, 1973 as milliseconds.


class BadRecord(ValueError):
    """One record cannot be read. The message says why; the rest of the file still can be."""


def parse(text: str) -> Any:
    if len(text) > MAX_RECORD_BYTES:
        raise BadRecord(TOO_LARGE)
    try:
        value = json.loads(text, strict=False)
    except RecursionError:
        raise BadRecord(_TOO_DEEP) from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        raise BadRecord(f"it is not valid JSON ({cause} at character {error.pos + 1})") from None
    except ValueError:
        raise BadRecord("it holds a number that is too long") from None
    if text.count("{") + text.count("[") > MAX_NESTING and is_too_deep(value):
        raise BadRecord(_TOO_DEEP)
    return value


def document(path: Path) -> Record:
    """Read a file that holds one JSON object."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return record(parse(file.read(MAX_RECORD_BYTES + 1)))


def record(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def records(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: object) -> str:
    """Return text that can be encoded: JSON may hold half of a surrogate pair."""
    if not isinstance(value, str):
        return ""
    return value if value.isascii() else _SURROGATE.sub("\ufffd", value)


def identifier(value: object) -> str:
    return str(value) if type(value) is int else string(value)


def texts(content: object) -> list[str]:
    """Return the text of a message's content, which is a string or a list of parts."""
    if not isinstance(content, list):
        return [string(content)]
    return [string(_part_text(part)) for part in content]


def _part_text(part: object) -> object:
    if not isinstance(part, dict):
        return part
    is_text = (string(part.get("type")) or "text").lower().endswith("text")
    return part.get("text") if is_text and not part.get("thought") else None


def text(content: object) -> str:
    return "\n\n".join(filter(None, texts(content)))


def moment(value: object) -> datetime | None:
    """Read ISO 8601, or seconds or milliseconds since 1970. A time with no zone is in UTC."""
    try:
        if isinstance(value, str):
            parsed = datetime.fromisoformat(value.strip().upper())
            return parsed.astimezone(UTC) if parsed.tzinfo else parsed.replace(tzinfo=UTC)
        if isinstance(value, int | float) and not isinstance(value, bool):
            seconds = value / 1000 if value > _LATEST_EPOCH_SECONDS else value
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None
