"""Markdown, text, HTML and PDF, each read into a document."""

import io
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime

from signet_sync.dates import parse_date
from signet_sync.decoding import decode
from signet_sync.errors import SyncError
from signet_sync.front_matter import split_front_matter, words_of
from signet_sync.sources.chunking import Line, chunk_lines
from signet_sync.sources.source import Document

# Each reader imports its library when first used: most leaders never need them.


def read_text(data: bytes) -> Document:
    lines = decode(data).split("\n")
    return Document(chunk_lines([Line(text, number) for number, text in enumerate(lines, 1)]))


def read_markdown(data: bytes) -> Document:
    from markdown_it import MarkdownIt

    text = decode(data)
    fields, skipped = split_front_matter(text)
    body = text.split("\n")[skipped:]
    tokens = MarkdownIt().disable("inline").parse("\n".join(body))
    levels = {t.map[0]: int(t.tag[1]) for t in tokens if t.type == "heading_open" and t.map}
    lines = [Line(line, skipped + at + 1, levels.get(at, 0)) for at, line in enumerate(body)]
    title = fields.get("title")
    return Document(
        chunk_lines(lines),
        title=title if isinstance(title, str) else None,
        aliases=words_of(fields.get("aliases")),
        tags=words_of(fields.get("tags")),
        time=_date_in(fields.get("date") or fields.get("created")),
    )


def read_html(data: bytes) -> Document:
    from signet_sync.sources.html_text import read_page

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
