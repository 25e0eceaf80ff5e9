"""Shortens a tool call to one line. A turn's id depends on that line, so it must not change."""

import re
from contextlib import suppress

from signet_sync.transcripts.records import BadRecord, parse, record, string

TOOL_DETAIL_LENGTH = 200
_TELLING_ARGUMENTS = (
    *("command", "cmd", "pattern", "file_path", "filePath", "absolute_path", "path"),
    *("dir_path", "query", "url", "description", "skill"),
)
_OWN_TOOL = re.compile(
    r"(?<![a-z])signet[_.]|(?<![a-z])(memory_(store|search|modify|forget)|session_search)$"
)
_OWN_CALL = re.compile(
    r"mcp_+signet_|(?<![\w-])signet[\"']?\s+(--?\S+\s+(\S+\s+)?){0,4}"
    r"(remember|recall|edit|forget|secret)\b"
)


def tool_line(tool: str, arguments: object) -> str:
    """Name a tool and what it was aimed at. Signet's own calls keep no argument: it is memory."""
    tool, target = _shorten(tool), _target(arguments)
    if not tool or not target or is_own_call(tool, target):
        return tool
    return f"{tool}: {_shorten(target)}"


def is_own_call(tool: str, target: str) -> bool:
    return bool(_OWN_TOOL.search(tool) or _OWN_CALL.search(target))


def _target(arguments: object) -> str:
    if isinstance(arguments, str):
        with suppress(BadRecord):
            arguments = parse(arguments)
    if isinstance(arguments, str):
        return string(arguments).strip()
    values = (record(arguments).get(name) for name in _TELLING_ARGUMENTS)
    words = (" ".join(map(string, v)) if isinstance(v, list) else string(v) for v in values)
    return next(filter(None, words), "").strip()


def _shorten(text: str) -> str:
    """Cut between words only: half a credential would get past the scrubber."""
    first_line = text.partition("\n")[0]
    words = first_line[: TOOL_DETAIL_LENGTH + 1].split()
    if len(first_line) > TOOL_DETAIL_LENGTH:
        return " ".join([*words[:-1], "…"])
    return " ".join(words if first_line == text else [*words, "…"])
