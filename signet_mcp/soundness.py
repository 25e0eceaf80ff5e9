"""What any decoded JSON must be before it is looked at: Unicode, and not too deep."""

import json
from collections.abc import Mapping
from typing import Any

from signet_mcp.errors import NOT_UNICODE, SignetError

MAX_NESTING = 100
TOO_DEEP = f"It nests deeper than {MAX_NESTING} levels. Flatten it."


def require_sound(value: Mapping[str, Any]) -> None:
    if is_too_deep(value):
        raise SignetError(TOO_DEEP)
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise SignetError(NOT_UNICODE) from error


def is_too_deep(value: object) -> bool:
    level: list[Any] = [value]
    for _ in range(MAX_NESTING):
        level = [
            item
            for each in level
            if isinstance(each, Mapping | list)
            for item in (each.values() if isinstance(each, Mapping) else each)
        ]
        if not level:
            break
    return bool(level)
