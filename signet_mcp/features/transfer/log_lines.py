"""A log as lines of JSON, under a header that gives its version."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TextIO

from signet_mcp.errors import SignetError
from signet_sync.imports.rows import Rejection, Row

FORMAT, VERSION = "signet-log", 1
HEADER = {"record": "header", "format": FORMAT, "version": VERSION}
# What a frame can hold, beside the rest of its batch.
RECORD_BYTES = 12_000_000
RECORD_TOO_LARGE = "It is far over the limits (1 MB for a memory, 12 MB for any record). Split it."
# JSON leaves these as they are, but a terminal obeys some, and editors break lines at the others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def encode(record: Mapping[str, Any]) -> str:
    line = json.dumps(record, ensure_ascii=False, separators=(",", ":"))
    return _UNSAFE.sub(lambda unsafe: f"\\u{ord(unsafe[0]):04x}", line) + "\n"


def lines_of(file: TextIO) -> Iterator[str]:
    """Of a line that is too long to be a record, only enough to show that."""
    while line := file.readline(RECORD_BYTES + 1):
        yield line
        while line and not line.endswith("\n"):
            line = file.readline(1 << 20)


def is_header(line: str) -> bool:
    fields = _decode(line)
    return fields is not None and fields.get("format") == FORMAT


def read_log(lines: Iterable[str]) -> Iterator[Row | Rejection]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        if len(line) > RECORD_BYTES and not line.endswith("\n"):
            yield Rejection(f"line {number}", RECORD_TOO_LARGE)
        elif (fields := _decode(line)) is None:
            yield Rejection(f"line {number}", "It is not a JSON object; the file may be cut short.")
        elif fields.get("record") != "header":
            yield Row(f"line {number}", fields)
        elif str(fields.get("version")) != str(VERSION):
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
