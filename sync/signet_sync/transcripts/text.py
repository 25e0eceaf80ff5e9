"""Keeps what was said: strips injected text, and shortens a tool call to one line."""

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
_IDENTITY_BLOCK = re.compile(r"<!-- signet:[^>]{0,500}-->")


class Blocks:
    """Removes `<tag>…</tag>` blocks in linear time, also where a harness escaped the brackets."""

    def __init__(self, *tags: str) -> None:
        self._opening = re.compile(rf"(<|&lt;)({'|'.join(tags)})(?=[\s>]|&gt;)")

    def strip(self, text: str) -> str:
        kept, position, unclosed = [], 0, set()
        for opening in self._opening.finditer(text):
            if opening.start() < position:
                continue
            closing = f"</{opening[2]}>" if opening[1] == "<" else f"&lt;/{opening[2]}&gt;"
            end = -1 if closing in unclosed else text.find(closing, opening.end())
            if end < 0:
                unclosed.add(closing)
                # At the start of a line it is a block that was cut short; elsewhere, a mention.
                if opening.start() > position and text[opening.start() - 1] != "\n":
                    continue
            kept.append(text[position : opening.start()])
            position = len(text) if end < 0 else end + len(closing)
        return "".join(kept) + text[position:]


_RECALLED = Blocks("signet-memory")


def without_injections(text: str) -> str:
    """Remove what Signet itself put in, which would otherwise be remembered again and again."""
    if "signet" in text:
        # The pieces alternate: outside the identity block, inside it, outside it.
        pieces = _IDENTITY_BLOCK.split(_RECALLED.strip(text))
        unpaired = pieces[-1:] if len(pieces) % 2 == 0 else []
        text = "".join(pieces[::2] + unpaired)
    return text.strip()


def tool_line(tool: str, arguments: object) -> str:
    """Name a tool and what it was aimed at. Signet's own calls keep no argument: it is memory."""
    tool = _shorten(tool)
    target = _target(arguments)
    if not tool or not target or _OWN_TOOL.search(tool) or _OWN_CALL.search(target):
        return tool
    return f"{tool}: {_shorten(target)}"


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
