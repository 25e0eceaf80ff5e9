"""What any decoded JSON must be before it is looked at: Unicode, and not too deep."""

import json
from collections.abc import Mapping
from typing import Any

from signet_mcp.errors import NOT_UNICODE, SignetError
from signet_sync.nesting import MAX_NESTING, is_too_deep

TOO_DEEP = f"It nests deeper than {MAX_NESTING} levels. Flatten it."


def require_sound(value: Mapping[str, Any]) -> None:
    if is_too_deep(value):
        raise SignetError(TOO_DEEP)
    try:
        json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise SignetError(NOT_UNICODE) from error
