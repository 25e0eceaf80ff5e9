"""Cutting a document's lines into chunks: at every heading, and at paragraphs when long."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from signet_sync.sources.source import Chunk

# A chunk ends at the first paragraph break past the first size, or any line past the second.
USUAL_CHARACTERS, MOST_CHARACTERS = 1500, 4000

# Intake sees one chunk at a time, so what it must remove whole is never cut.
_OPENS = re.compile(r"(?<!`)<private\b[^>]{0,100}>|-----BEGIN [A-Z ]{0,30}PRIVATE KEY", re.I)
_CLOSES = re.compile(r"</private\s*>(?!`)|-----END [A-Z ]{0,30}PRIVATE KEY", re.I)


@dataclass(frozen=True, slots=True)
class Line:
    text: str
    # Its line in the file, or its page.
    place: int
    # 1 to 6 for a heading.
    level: int = 0


def chunk_lines(lines: Sequence[Line], unit: str = "") -> list[Chunk]:
    chunks: list[Chunk] = []
    trail: list[Line] = []
    for run in _runs(lines, paged=bool(unit)):
        written = [line for line in run if line.text.strip()]
        for line in written:
            if not line.level:
                break
            trail = [*(outer for outer in trail if outer.level < line.level), line]
        if written:
            first, last = written[0].place, written[-1].place
            span = f"{unit}{first}" + (f"-{last}" if last != first else "")
            text = "\n".join(line.text for line in run).strip()
            chunks.append(Chunk(text, span, [line.text.strip("# \t") for line in trail]))
    return chunks


def _runs(lines: Sequence[Line], paged: bool) -> Iterator[list[Line]]:
    run: list[Line] = []
    size = depth = 0
    has_body = False
    for line in lines:
        is_new_page = paged and bool(run) and run[-1].place != line.place
        is_full = size > (MOST_CHARACTERS if line.text.strip() else USUAL_CHARACTERS)
        # A heading with nothing under it stays with the next one.
        if has_body and not depth and (line.level or is_new_page or is_full):
            yield run
            run, size, has_body = [], 0, False
        run.append(line)
        size += len(line.text) + 1
        has_body |= not line.level and bool(line.text.strip("=- \t"))
        depth = max(depth + len(_OPENS.findall(line.text)) - len(_CLOSES.findall(line.text)), 0)
    yield run
