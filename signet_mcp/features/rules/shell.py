"""Splits a shell command line into each command's words, in one pass.

`shlex` cannot say whether a `;` was quoted, and knows no here-documents or redirections.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

_HERE = r"""(?P<here>(?<!<)<<-?[ \t]*(?P<mark>['"]?)\\?(?P<label>\w+)(?P=mark))"""
_OUTSIDE_QUOTES = re.compile(
    rf"{_HERE}|(?P<end>[;&|()\n])|(?P<gap>[ \t\r]+|\\\n)|(?P<quote>\")"
    r"|(?P<ignored>(?<![^\s;&|(])#.*|(?<![\w-])\d?>>?\s*(?:&\d|[\w/.~-]+))"  # And a redirection.
    r"|'(?P<literal>[^']*)'|(?P<unclosed>')|\\(?P<escaped>.)|(?P<text>[^\s;&|()'\"\\<>]+|.)"
)
_INSIDE_QUOTES = re.compile(
    rf"{_HERE}|(?P<quote>\")|\\(?P<escaped>[\"\\])|(?P<ignored>\\\n)|(?P<text>[^\"\\<\n]+|.|\n)"
)
_LINE_START = re.compile(r"\n[ \t]*(\w+)")
_NOT_PLAIN = re.compile(r"[^\w\s-]|\n")


def words_by_command(line: str) -> Iterator[list[str]]:
    """A here-document is one word. After an unclosed quote, what came before it still counts."""
    documents, at, is_quoted = _HereDocuments(line), 0, False
    words: list[str] = []
    parts: list[str] = []
    while token := (_INSIDE_QUOTES if is_quoted else _OUTSIDE_QUOTES).match(line, at):
        kind, at = token.lastgroup or "", token.end()
        if kind in ("end", "gap"):
            words += ["".join(parts)] if parts else []
            parts = []
            if kind == "end":
                yield words
                words = []
        elif kind == "unclosed":
            parts = []
            break
        elif kind == "quote":
            is_quoted = not is_quoted
            parts.append("")
        elif kind == "here":
            body = documents.open(token["label"], at)
            parts.append(token[0] if body is None else _NOT_PLAIN.sub(" ", body))
        elif kind != "ignored":
            parts.append(token[kind])
        at = documents.skip(at)
    yield [*words, "".join(parts)] if parts and not is_quoted else words


class _HereDocuments:
    """Their bodies begin on the next line, and are passed over when that is reached."""

    def __init__(self, line: str) -> None:
        self._line = line
        self._start = self._end = 0

    def open(self, label: str, at: int) -> str | None:
        """The body. None if no line ends it, as with a shift in arithmetic."""
        ends = self._line_starts.get(label, [])
        is_second = at <= self._start
        found = bisect_left(ends, self._end if is_second else at, key=re.Match.start)
        if found == len(ends):
            return None
        start = self._end if is_second else self._line.index("\n", at)
        self._start, self._end = self._start if is_second else start, ends[found].end()
        return self._line[start + 1 : ends[found].start()]

    def skip(self, at: int) -> int:
        return self._end if self._start <= at < self._end else at

    @cached_property
    def _line_starts(self) -> dict[str, list[re.Match[str]]]:
        found = defaultdict(list)
        for start in _LINE_START.finditer(self._line):
            found[start[1]].append(start)
        return found
