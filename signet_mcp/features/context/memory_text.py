"""The text of MEMORY.md: writing it, and picking out what Signet did not write."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from signet_mcp.safety.framing import defused
from signet_mcp.templates import render

_HEADER = re.compile(r"^<!-- signet:memory (\w+) ", re.MULTILINE)
_GENERATED = re.compile(r"^- \[(?P<id>[a-z]_\w+), [^\]\n]*\](?P<text>.*)\n?", re.MULTILINE)
_FRONT_MATTER = r"\A---\n(?:[\w-]+:.*\n(?:(?: |- ).+\n)*)+?---$"
_COMMENT = r"^<!--(?:(?!-->|<!--)[\s\S])*-->"
_NOT_PROSE = re.compile(f"{_FRONT_MATTER}|{_COMMENT}", re.MULTILINE)
_HEADING = re.compile(r"(#{1,6})\s+(.*)")
_BULLET = re.compile(r"(?:[-*+•]|\d+[.)])\s+")
_FENCE = re.compile(r"\s*(```|~~~)")
_BLANK = "0" * 12


@dataclass
class Note:
    text: str
    heading: str


def generate(bodies: list[str], notes: list[str]) -> str:
    body = "\n\n".join([*map(defused, bodies), *(f"<!-- {note} -->" for note in notes)])
    draft = render("memory_file", checksum=_BLANK, body=body)
    return draft.replace(_BLANK, _checksum(draft), 1) + "\n"


def is_signets(text: str) -> bool:
    return _HEADER.search(text) is not None


def is_untouched(text: str) -> bool:
    header = _HEADER.search(text)
    return header is not None and header[1] == _checksum(text.replace(header[1], _BLANK, 1))


def generated_lines(text: str) -> dict[str, str]:
    """What each line that has an id says."""
    return {line["id"]: line["text"].strip() for line in _GENERATED.finditer(text)}


def keeping_only(text: str, ids: Collection[str]) -> str:
    """Drop the lines that have any other id."""
    return _GENERATED.sub(lambda line: line[0] if line["id"] in ids else "", text)


def notes_in(text: str) -> list[Note]:
    """Each bullet with what is indented under it, each line of prose, table and block of code."""
    notes: list[Note] = []
    heading, is_open, after_gap = "", False, True
    for piece in _pieces(_NOT_PROSE.sub("", _GENERATED.sub("#\n", text))):
        if not piece.strip():
            after_gap = True
            continue
        if title := _HEADING.fullmatch(piece):
            heading, is_open = title[2].strip(" #") if len(title[1]) > 1 else "", False
        elif not re.search(r"[\w|]", piece):
            is_open = False
        elif is_open and _continues(notes[-1].text, piece, after_gap):
            notes[-1].text += f"\n{piece}"
        else:
            bullet = _BULLET.match(piece.lstrip())
            notes.append(Note(piece.lstrip()[bullet.end() if bullet else 0 :], heading))
            is_open = True
        after_gap = False
    return notes


def _continues(note: str, piece: str, after_gap: bool) -> bool:
    if piece.startswith(("  ", "\t")) or _FENCE.match(piece):
        return True
    if piece.startswith("|"):  # A table's rows mean little without its head.
        return note.endswith("|") and not after_gap
    # Prose that was wrapped, as against one fact to a line.
    was_wrapped = len(note.rpartition("\n")[2]) > 60 and note[-1] not in ".!?。"
    return was_wrapped and not after_gap and not _BULLET.match(piece)


def _pieces(text: str) -> Iterator[str]:
    """Lines, but a fenced block whole."""
    fenced: list[str] = []
    for line in map(str.rstrip, text.split("\n")):
        if not (fenced or _FENCE.match(line)):
            yield line
            continue
        fenced.append(line)
        if len(fenced) > 1 and _FENCE.match(line):
            yield "\n".join(fenced)
            fenced = []
    yield "\n".join(fenced)


def _checksum(text: str) -> str:
    """Neither line ends nor an editor's trimming counts as an edit."""
    return hashlib.sha256(" ".join(text.split()).encode()).hexdigest()[: len(_BLANK)]
