"""Taking secrets out of a stream, wherever its reads happen to end."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from signet_mcp.secrets.spellings import LENSES, View

# The most bytes of output that one character of a spelling may take, whitespace included.
WIDEST_CHARACTER = 8


class Match(NamedTuple):
    start: int
    end: int
    name: str


class Redactor:
    """Holds back only a tail that more output could turn into a secret."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._spellings = [
            (lens, {form: name for name, value in values.items() for form in lens.spellings(value)})
            for lens in LENSES
        ]
        longest = max((len(form) for _, forms in self._spellings for form in forms), default=0)
        self._most_held = longest * WIDEST_CHARACTER
        self._held = b""
        self._covered = 0  # How much of `_held` a marker already stands for.

    def feed(self, chunk: bytes) -> bytes:
        self._held += chunk
        views = self._views()
        undecided = min(view.start_of(_open_ended(view.text, forms)) for view, forms in views)
        return self._release(views, max(undecided, len(self._held) - self._most_held))

    def finish(self) -> bytes:
        return self._release(self._views(), len(self._held))

    def _views(self) -> list[tuple[View, dict[bytes, str]]]:
        return [(View(self._held, lens), forms) for lens, forms in self._spellings]

    def _release(self, views: list[tuple[View, dict[bytes, str]]], limit: int) -> bytes:
        matches = [match for view, forms in views for match in _matches(view, forms)]
        pieces, position = [], self._covered
        for start, end, name in sorted(matches, key=lambda match: (match.start, -match.end)):
            if start < limit and end > position:
                if start >= position:
                    pieces += [self._held[position:start], f"[redacted:{name}]".encode()]
                position = end
        pieces.append(self._held[position:limit])
        self._held, self._covered = self._held[limit:], max(position - limit, 0)
        return b"".join(pieces)


def _matches(view: View, forms: Mapping[bytes, str]) -> Iterator[Match]:
    for form, name in forms.items():
        index = view.text.find(form)
        while index >= 0:
            yield Match(view.start_of(index), view.end_of(index + len(form) - 1), name)
            index = view.text.find(form, index + 1)


def _open_ended(text: bytes, forms: Mapping[bytes, str]) -> int:
    """The first index from which the rest of `text` is the beginning of a spelling."""
    earliest = len(text)
    for form in forms:
        index = text.find(form[0], max(len(text) - len(form) + 1, 0), earliest)
        while index >= 0 and not form.startswith(text[index:]):
            index = text.find(form[0], index + 1, earliest)
        if index >= 0:
            earliest = index
    return earliest
