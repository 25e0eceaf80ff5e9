"""The text that a web page shows, in one pass: a tree costs quadratic time on unclosed tags."""

from collections import Counter
from html.parser import HTMLParser

from signet_sync.errors import SyncError
from signet_sync.sources.chunking import Line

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
