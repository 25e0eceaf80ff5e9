"""How much of each hit a search reply shows, and from where."""

import re
from collections.abc import Sequence

from signet_mcp.core.summary import LONGEST_EXCERPT, REPLY_BUDGET, SHORTEST_EXCERPT
from signet_mcp.core.visibility import deliverable_text
from signet_mcp.language.passages import PASSAGE_BYTES
from signet_mcp.language.terms import query_terms, terms
from signet_store.records import Evidence
from signet_store.store import Store

# Characters of content in a reply of up to ten hits. A longer one has as much for each ten.
SEARCH_BUDGET, USUAL_HITS = 2400, 10
# The first hit's share is this many times the last's, of ten.
FIRST_TO_LAST = 4
# A saved memory is a distilled statement, which a cut spoils more than it spoils a turn.
MEMORY_SHARE = 2

_OPENING = re.compile(r"(?:[.!?:,;]\s|[\n。，])\s*")


def lengths_of(rows: Sequence[Evidence], hits: int) -> list[int]:
    """For rows in order of rank: the best get the most, and a short one cedes what it spares."""
    room = min(SEARCH_BUDGET * max(hits, USUAL_HITS) // USUAL_HITS, REPLY_BUDGET)
    shares = [
        (MEMORY_SHARE if row.kind == "memory" else 1)
        / (1 + min(rank / USUAL_HITS, 1) * (FIRST_TO_LAST - 1))
        for rank, row in enumerate(rows)
    ]
    lengths, unshared = [0] * len(rows), sum(shares)
    for at in sorted(range(len(rows)), key=lambda at: len(rows[at].content) / shares[at]):
        lengths[at] = max(SHORTEST_EXCERPT, min(int(room * shares[at] / unshared), LONGEST_EXCERPT))
        room -= min(lengths[at], len(rows[at].content))
        unshared -= shares[at]
    return lengths


def best_start(store: Store, row: Evidence, start: int, length: int, query: str) -> int:
    """The clause, in the passage at `start`, from which `length` holds most of the query."""
    if len(row.content) - start <= length:
        return start
    passage, wanted = deliverable_text(store, row, start)[:PASSAGE_BYTES], set(query_terms(query))
    starts = [0, *(found.end() for found in _OPENING.finditer(passage))]

    def words_held(at: int) -> tuple[int, int]:
        """Of equals, the one that has them in its first half, and so what follows them."""
        whole, half = (wanted.intersection(terms(passage[at : at + length // n])) for n in (1, 2))
        return len(whole), len(half)

    return start + max(starts, key=words_held)
