"""Markdown, text, HTML and PDF, each read into a document and cut into chunks."""

import io
import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from html.parser import HTMLParser

from signet_sync.dates import parse_date
from signet_sync.decoding import decode
from signet_sync.errors import SyncError
from signet_sync.front_matter import split_front_matter, words_of
from signet_sync.sources.source import Chunk, Document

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


_UNSEEN = ("script", "style", "template", "noscript", "nav", "svg")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_BLOCKS = (
    *("p", "div", "li", "tr", "pre", "blockquote", "dt", "dd", "section", "article", "body"),
    *("header", "footer", "main", "aside", "figcaption", "caption", "summary", "hr", *_HEADINGS),
)
_SEPARATORS = ("br", "td", "th")


def read_page(markup: str) -> tuple[str, list[Line]]:
    """Its title, and a line for each block of text."""
    page = _Page()
    try:
        # The parser gives up at an unknown `<![`, and `close` is quadratic on unfinished markup.
        page.feed(markup.replace("<![", "<! [") + "<hr>")
    except ValueError as error:
        raise SyncError("it holds a character reference that is too long; correct it") from error
    page.end_block()
    return " ".join("".join(page.title).split()), page.lines


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.title: list[str] = []
        self.lines: list[Line] = []
        self._open: list[str] = []
        self._counts: Counter[str] = Counter()
        # Apart from the other tags, because only its own end tag may close it.
        self._private = 0
        self._pieces: list[str] = []
        self._place = self._level = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._meet(tag)
        self._level = int(tag[1]) if tag in _HEADINGS else self._level
        self._private += tag == "private"
        self._open.append(tag)
        self._counts[tag] += 1

    def handle_endtag(self, tag: str) -> None:
        self._meet(tag)
        self._private -= tag == "private" and self._private > 0
        while self._counts[tag]:
            self._counts[closed := self._open.pop()] -= 1
            if closed == tag:
                break

    def handle_data(self, data: str) -> None:
        if self._private or any(self._counts[tag] for tag in _UNSEEN):
            return
        if self._open[-1:] == ["title"]:
            self.title.append(data)
            return
        if not self._place and (text := data.lstrip()):
            self._place = self.getpos()[0] + data.count("\n", 0, len(data) - len(text))
        self._pieces.append(data)

    def end_block(self) -> None:
        if text := " ".join("".join(self._pieces).split()):
            self.lines += [Line(text, self._place, self._level), Line("", self._place)]
        self._pieces, self._place, self._level = [], 0, 0

    def _meet(self, tag: str) -> None:
        if tag in _BLOCKS:
            self.end_block()
        elif tag in _SEPARATORS:
            self._pieces.append(" ")


# Each reader imports its library when first used: most leaders never need them.


def read_text(data: bytes) -> Document:
    lines = decode(data).split("\n")
    return Document(chunk_lines([Line(text, number) for number, text in enumerate(lines, 1)]))


# Front matter that a document has a place for, or that only says how to display it.
_ORDINARY_FIELDS = {
    *("title", "aliases", "alias", "date", "created", "updated", "modified", "layout"),
    *("cssclass", "cssclasses", "publish", "draft", "permalink", "slug", "sidebar_position"),
}


def read_markdown(data: bytes) -> Document:
    from markdown_it import MarkdownIt

    text = decode(data)
    fields, skipped = split_front_matter(text)
    body = text.split("\n")[skipped:]
    tokens = MarkdownIt().disable("inline").parse("\n".join(body))
    levels = {t.map[0]: int(t.tag[1]) for t in tokens if t.type == "heading_open" and t.map}
    lines = [Line(line, skipped + at + 1, levels.get(at, 0)) for at, line in enumerate(body)]
    title, chunks = fields.get("title"), chunk_lines(lines)
    has_more = any(value and name not in _ORDINARY_FIELDS for name, value in fields.items())
    front_matter = "\n".join(text.split("\n")[:skipped]).strip().split("\n")[1:-1]
    properties = Chunk("\n".join(front_matter), f"1-{skipped}")
    return Document(
        chunks,
        properties=properties if has_more or (fields and not chunks) else None,
        title=title if isinstance(title, str) else None,
        aliases=words_of(fields.get("aliases") or fields.get("alias")),
        tags=words_of(fields.get("tags")),
        time=_date_in(fields.get("date") or fields.get("created")),
    )


def read_html(data: bytes) -> Document:

    title, lines = read_page(decode(data))
    return Document(chunk_lines(lines), title=title or None)


def read_pdf(data: bytes) -> Document:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        pdf = PdfReader(io.BytesIO(data))
        pages = [page.extract_text() for page in pdf.pages]
        title = pdf.metadata.title if pdf.metadata else None
    except Exception as error:  # A damaged file can make pypdf raise nearly anything.
        raise SyncError("it is a damaged or encrypted PDF; save an unlocked copy") from error
    if not any(page.strip() for page in pages):
        raise SyncError("it has no text, so it may be a scan; run it through OCR first")
    lines = [Line(text, n) for n, page in enumerate(pages, 1) for text in page.splitlines()]
    return Document(chunk_lines(lines, unit="p"), title=str(title) if title else None)


def _date_in(value: object) -> datetime | None:
    with suppress(SyncError):  # The file's own time will do.
        return parse_date(value) if isinstance(value, str) else None
    return None


READERS: dict[str, Callable[[bytes], Document]] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".mdx": read_markdown,
    ".txt": read_text,
    ".text": read_text,
    ".rst": read_text,
    ".html": read_html,
    ".htm": read_html,
    ".pdf": read_pdf,
}
