"""Find characters that a model reads and a person cannot see, leaving their honest uses alone."""

import re
import unicodedata
from collections.abc import Iterator

_RUN = re.compile(
    "[\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e007f\U000e0100-\U000e01ef]+"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_TAG = re.compile("[\U000e0000-\U000e007f]")
# The flags of England, Scotland and Wales are the only emoji spelled with tag characters.
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(char)) for char in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
_OVERRIDES = frozenset("\u202d\u202e")
_REORDERING = frozenset("\u202a\u202b\u2066\u2067\u2068")
_LONGEST_HONEST_RUN = 3
_NEARBY = 200


def find_invisible(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each run of invisible characters that hides or reorders something."""
    if not text.isascii():
        yield from (run.span() for run in _RUN.finditer(text) if _is_suspect(text, run))


def _is_suspect(text: str, run: re.Match[str]) -> bool:
    start, stop = run.span()
    before, after = text[max(0, start - 1) : start], text[stop : stop + 1]
    if _TAG.search(run[0]):
        return not (before == "\U0001f3f4" and run[0].rstrip("\ufe0f") in _FLAG_TAGS)
    if len(run[0]) > _LONGEST_HONEST_RUN or not _OVERRIDES.isdisjoint(run[0]):
        return True
    if not _REORDERING.isdisjoint(run[0]):
        return not _RIGHT_TO_LEFT.search(text, max(0, start - _NEARBY), stop + _NEARBY)
    # Emoji and many scripts need joiners, and pasted text has strays. A Latin word needs neither.
    return _is_latin(before) and _is_latin(after)


def _is_latin(char: str) -> bool:
    return bool(char) and unicodedata.name(char, "").startswith("LATIN")
