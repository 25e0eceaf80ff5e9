"""Where a query's words stand in a text, in whatever form the keyword index matches them."""

import re
from collections.abc import Iterator

from signet_mcp.language.terms import query_terms, terms

# Scripts without spaces are matched a character at a time.
_UNSPACED = "\u0e00-\u0eff\u3041-\u30ff\u3400-\u9fff\uac00-\ud7a3"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+(?:\.\d+)*")
_LEAD_IN = 60


def highlighted(text: str, query: str) -> Iterator[tuple[str, bool]]:
    """The whole text in pieces, each with whether it matches."""
    at = 0
    for match in _matches(text, query):
        yield from ((text[at : match.start()], False), (match[0], True))
        at = match.end()
    yield text[at:], False


def best_window(text: str, query: str, length: int) -> int:
    """The start of the `length` characters that hold most of the query's different words."""
    found = [(match.start(), match[0].casefold()) for match in _matches(text, query)]

    def held(start: int) -> int:
        return len({word for at, word in found if start <= at <= start + length - len(word)})

    starts = (text.find(" ", max(at - _LEAD_IN, 0), at) + 1 or at for at, _ in found)
    return max([0, *starts], key=held)


def _matches(text: str, query: str) -> Iterator[re.Match[str]]:
    wanted = {*query_terms(query), *re.findall(f"[{_UNSPACED}]", query)}
    words = _WORD.finditer(text if wanted else "")
    return (word for word in words if word[0] in wanted or not wanted.isdisjoint(terms(word[0])))
