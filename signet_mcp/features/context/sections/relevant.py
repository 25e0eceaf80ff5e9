"""The memories that bear on a prompt, less those that its session has had or said."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from signet_mcp.core.intake import content_hash
from signet_mcp.features.context.compose import Offer, Recipient, Section, item_of, show_evidence
from signet_mcp.features.recall.indexes import DISABLED, PENDING
from signet_mcp.features.recall.ranking import Match, relevant_matches

MOST_MEMORIES, LENGTH = 5, 600
LOW_BITS = 0xFFFF


def with_matches(
    recipient: Recipient, prompt: str, given: Collection[int]
) -> tuple[Recipient, list[str]]:
    """Search, which is too slow for the store's lock. Also returns what was degraded."""
    with recipient.call.store.lock:
        known = _already_known(recipient, prompt, given)
    # A few more, since several may say the same thing.
    matches, degraded = relevant_matches(
        recipient.call, recipient.parts.engine, prompt, MOST_MEMORIES + 3, known
    )
    return replace(recipient, matches=matches), [
        c for c in degraded if c not in (DISABLED, PENDING)
    ]


def _already_known(recipient: Recipient, prompt: str, given: Collection[int]) -> list[int]:
    catalog = recipient.call.store.catalog
    hashes, had = catalog.rows["content_hash"], recipient.said_here | recipient.rule_rows
    had[list(given)] = True
    # The same question, asked in an earlier session, is the best match and no help.
    is_echo = (hashes == content_hash(prompt)) & catalog.where("kind", "turn")
    return [*_rows_among(hashes, hashes[had]), *np.flatnonzero(is_echo).tolist()]


def _rows_among(hashes: NDArray[np.int64], wanted: NDArray[np.int64]) -> list[int]:
    """`np.isin` alone would sort every row's hash. Their low bits rule out nearly all first."""
    possible = np.zeros(LOW_BITS + 1, np.bool_)
    possible[wanted & LOW_BITS] = True
    rows = np.flatnonzero(possible[hashes & LOW_BITS])
    found: list[int] = rows[np.isin(hashes[rows], wanted)].tolist()
    return found


def _gather(recipient: Recipient) -> Offer:
    store, hashes = recipient.call.store, recipient.call.store.catalog.rows["content_hash"]
    distinct: dict[int, Match] = {}
    for match in recipient.matches:
        if recipient.rows[match.row]:
            distinct.setdefault(hashes[match.row], match)
    starts = {match.row: match.start for match in list(distinct.values())[:MOST_MEMORIES]}
    rows = store.evidence.fetch(starts)
    return Offer([item_of(recipient, row, LENGTH, starts[row.number]) for row in rows])


RELEVANT = Section("relevant", _gather, show_evidence, share=0.4)
