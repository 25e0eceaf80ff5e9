"""What bears on a prompt, less what its session has had or said."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from signet_mcp.core.intake import content_hash
from signet_mcp.features.context.compose import (
    Item,
    Offer,
    Quote,
    Recipient,
    Section,
    item_of,
    quotation_of,
    show_evidence,
)
from signet_mcp.features.context.outcomes import outcomes
from signet_mcp.features.recall.indexes import DISABLED, PENDING
from signet_mcp.features.recall.relevance import is_small_talk, relevance_to
from signet_store.catalog import Mask
from signet_store.records import Evidence

MOST_NOTES, NOTE_LENGTH = 5, 600
LOW_BITS = 0xFFFF


def with_matches(
    recipient: Recipient,
    prompt: str,
    given: Collection[int],
    deadline: float,
    *,
    is_follow_up: bool,
) -> tuple[Recipient, list[str]]:
    """Call it without the store's lock, to embed the prompt. Also returns what was degraded."""
    call, engine = recipient.call, recipient.parts.engine
    wanted = call.runtime.settings.context.prompt_recall
    if wanted == "off" or is_small_talk(prompt):
        return recipient, []
    only_saved, left = wanted == "saved", deadline - time.time()
    searching = relevance_to(call, engine, prompt, only_saved=only_saved, seconds_left=left)
    with searching as (relevance, degraded):
        # A copy, whose masks are of the rows that there are now.
        reader = replace(recipient)
        known = _known(reader, given)
        # A few more, since several may say the same thing.
        notes = relevance.notes(reader.rows & ~known & ~reader.rule_rows, MOST_NOTES + 3)
        distinct = {call.store.catalog.rows["content_hash"][n.row]: n for n in reversed(notes)}
        quotes = [Quote(n.row, n.start) for n in notes if n in distinct.values()][:MOST_NOTES]
        if wanted == "auto":
            # The same words, typed in an earlier session, are the best match and no help.
            known |= call.store.catalog.rows["content_hash"] == content_hash(prompt)
            found = outcomes(reader, relevance, known, is_follow_up=is_follow_up)
            quotes += [quote for quote in found if not known[quote.row]]
    return replace(recipient, matches=quotes), [c for c in degraded if c not in (DISABLED, PENDING)]


def _known(recipient: Recipient, given: Collection[int]) -> Mask:
    """The rows that the session has had or said, and any with the same text."""
    hashes, had = recipient.call.store.catalog.rows["content_hash"], recipient.said_here.copy()
    had[list(given)] = True
    # `np.isin` alone would sort every row's hash. Their low bits rule out nearly all first.
    possible = np.zeros(LOW_BITS + 1, np.bool_)
    possible[hashes[had] & LOW_BITS] = True
    known: Mask = possible[hashes & LOW_BITS]
    known[known] = np.isin(hashes[known], hashes[had])
    return known


def _gather(recipient: Recipient) -> Offer:
    quotes = {quote.row: quote for quote in recipient.matches if recipient.rows[quote.row]}
    rows = recipient.call.store.evidence.fetch(quotes)
    return Offer([_item(recipient, row, quotes[row.number]) for row in rows])


def _item(recipient: Recipient, row: Evidence, quote: Quote) -> Item:
    if quote.spans:
        return quotation_of(recipient, row, quote.spans, quote.note)
    return item_of(recipient, row, NOTE_LENGTH, quote.start)


RELEVANT = Section("relevant", _gather, show_evidence, share=0.4)
