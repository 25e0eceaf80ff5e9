"""Cut a text into passages: the unit of keyword indexing, embedding, withholding and excerpts."""

import re

# In UTF-8 bytes, which track a model's tokens across scripts far better than characters do:
# about 160 tokens of English prose, and 240 of code or Chinese. MiniLM reads 256.
PASSAGE_BYTES = 720

# Best first. Each greedy prefix finds the last such boundary in a window.
_BOUNDARIES = tuple(
    re.compile(f".*{boundary}", re.DOTALL)
    for boundary in (
        r"\n[ \t\r]*\n",
        r"""(?:\n|[.!?]["')\]]?\s|[。！？])""",
        r"[\s，、；]",
        r"\W",
    )
)


def split_passages(text: str) -> list[tuple[int, int]]:
    """Return contiguous `(start, end)` character spans that cover `text`; none if it is empty."""
    spans = []
    start = 0
    while start < len(text):
        end = _passage_end(text, start)
        spans.append((start, end))
        start = end
    return spans


def _passage_end(text: str, start: int) -> int:
    room = _characters_that_fit(text[start : start + PASSAGE_BYTES])
    remaining = len(text) - start
    if remaining <= room:
        return len(text)
    room = min(room, remaining * 2 // 3)  # A last passage of a few words would mean little.
    for boundary in _BOUNDARIES:
        if found := boundary.match(text, start + room // 2, start + room):
            return found.end()
    return start + room


def _characters_that_fit(window: str) -> int:
    if window.isascii():
        return len(window)
    return len(window.encode(errors="replace")[:PASSAGE_BYTES].decode(errors="ignore"))
