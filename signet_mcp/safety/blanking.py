"""Take spans out of a text without moving the rest, since passages and quotes point into it."""

from collections.abc import Iterable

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
