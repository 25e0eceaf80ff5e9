"""A log as lines of JSON, under a header that gives its version."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from signet_mcp.errors import SignetError
from signet_sync.imports.rows import Rejection, Row

FORMAT, VERSION = "signet-log", 1
HEADER = {"record": "header", "format": FORMAT, "version": VERSION}


def encode(record: Mapping[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n"


def is_header(line: str) -> bool:
    fields = _decode(line)
    return fields is not None and fields.get("format") == FORMAT


def read_log(lines: Iterable[str]) -> Iterator[Row | Rejection]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        fields = _decode(line)
        if fields is None:
            yield Rejection(f"line {number}", "It is not a JSON object; the file may be cut short.")
        elif fields.get("record") != "header":
            yield Row(f"line {number}", fields)
        elif fields.get("version") != VERSION:
            raise SignetError(
                f"The log has version {str(fields.get('version'))[:20]}, and this Signet reads "
                f"version {VERSION}. Upgrade Signet."
            )


def _decode(line: str) -> dict[str, Any] | None:
    try:
        fields = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return fields if isinstance(fields, dict) else None
