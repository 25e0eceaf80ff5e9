"""Matching and blanking spans of a text without moving the rest, which quotes point into."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate

MARKER = "[erased]"


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    merged: list[list[int]] = []
    for start, stop in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1][1] = max(stop, merged[-1][1])
        else:
            merged.append([start, stop])
    pieces, resume = [], 0
    for start, stop in merged:
        length = stop - start
        filler = MARKER.ljust(length) if length >= len(MARKER) else "…".ljust(length)
        pieces += [text[resume:start], filler]
        resume = stop
    return "".join([*pieces, text[resume:]])


_UNSEEN = re.compile(
    "[\u00ad\u034f\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff"
    "\U000e0000-\U000e01ef]"
)
# Normalising is quadratic in a run of combining marks, so long runs are cut. No script needs 30.
_PIECE = re.compile(r".{1,256}\W{0,30}", re.DOTALL)


def fold(text: str) -> str:
    """Lower-case and decompose the text, and drop the characters that show nothing."""
    if text.isascii():
        return text.lower()
    return "".join(
        unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", piece).casefold())
        for piece in _PIECE.findall(_UNSEEN.sub("", text))
    )


class Folded:
    """A text as `folder` leaves it, which must give a character the same length in any context."""

    def __init__(self, original: str, folder: Callable[[str], str] = fold) -> None:
        self._original = original
        self._folder = folder
        self.text = folder(original)

    def original_span(self, start: int, stop: int) -> tuple[int, int]:
        if self._original.isascii():
            return start, stop
        return bisect_right(self._ends, start), bisect_left(self._ends, stop) + 1

    @cached_property
    def _ends(self) -> list[int]:
        lengths = {char: len(self._folder(char)) for char in set(self._original)}
        return list(accumulate(map(lengths.__getitem__, self._original)))
