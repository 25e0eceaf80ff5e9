"""Cuts a very long turn into parts, so that no write or search ever handles all of it at once."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from signet_mcp.core.intake import clean
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.vault_values import vault_values
from signet_sync.transcripts import Turn
from signet_sync.transcripts.turns import digest

PART_CHARACTERS = 64 * 1024
LONGEST_WHOLE_TURN = 512 * 1024
_LONGEST_CREDENTIAL = 8 * 1024  # Of a known format. A vault value can be longer.
_BREAK_REACH = 4 * 1024
_PRIVATE = re.compile("<private>", re.IGNORECASE)


def in_parts(runtime: Runtime, turn: Turn) -> Iterator[Turn]:
    if len(turn.text) <= LONGEST_WHOLE_TURN or turn.call:
        yield turn
        return
    scrub = partial(clean, runtime)
    reach = max([_LONGEST_CREDENTIAL, *map(len, vault_values(runtime).values)])
    # A private span can be of any length, so it has to go before any cut is made.
    texts = _cut(scrub(turn.text) if _PRIVATE.search(turn.text) else turn.text, scrub, reach)
    if turn.is_failure:  # Only an excerpt is kept, and its ends are what matter.
        first, *rest = texts
        yield replace(turn, text="\n".join([first, *rest[-1:]]))
        return
    for number, text in enumerate(texts):
        yield replace(turn, key=digest(turn.key, "part", number), text=text, part_of=turn.key)


def _cut(text: str, scrub: Callable[[str], str], reach: int) -> Iterator[str]:
    start, end = 0, PART_CHARACTERS
    while end + _BREAK_REACH < len(text):
        cut = _break_after(text, end)
        if _splits_a_credential(text[max(cut - reach, 0) : cut], text[cut : cut + reach], scrub):
            end = cut + _BREAK_REACH
        else:
            yield text[start:cut]
            start, end = cut, cut + PART_CHARACTERS
    yield text[start:]


def _break_after(text: str, position: int) -> int:
    breaks = (text.find(mark, position, position + _BREAK_REACH) for mark in ("\n\n", "\n", " "))
    return next((found for found in breaks if found >= 0), position)


def _splits_a_credential(before: str, after: str, scrub: Callable[[str], str]) -> bool:
    apart, together = scrub(before) + scrub(after), scrub(before + after)
    return "".join(apart.split()) != "".join(together.split())
