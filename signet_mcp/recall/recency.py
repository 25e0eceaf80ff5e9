"""Newer over older, but only between statements of the same thing.

A blanket boost for recent text would bury an old answer under new chatter.
"""

import numpy as np

from signet_mcp.recall.arms import Scored
from signet_mcp.recall.circumstances import by_origin
from signet_mcp.recall.corpus import Numbers, Scores
from signet_mcp.recall.meaning import Meaning
from signet_store.catalog import Mask

# Two passages state the same thing if they are nearly the same, or if they are related and the
# newer one holds most of the query.
NEARLY_THE_SAME, RELATED, MOST_OF_QUERY = 0.75, 0.45, 0.5
# The share of the query's words that the newer one may lack. A note is terse, so in one a missing
# word means another subject.
TURN_SLACK, NOTE_SLACK = 0.25, 0.1
# A correction is wordier than what it corrects, and so scores lower. One that holds the whole query
# may trail by this many times as much.
WHOLE_QUERY, WHOLE_QUERY_REACH = 0.95, 2.5
STANDING_SLACK = 0.3
STEP = 0.01


def restatements(scored: Scored, meaning: Meaning, leads: Numbers, standing: Scores) -> Mask:
    """Whether passage i answers the query as passage j does, and with as much authority."""
    pool = scored.pool
    threads, share = pool.threads[leads], scored.word_share[leads]
    slack = np.where(pool.where("kind", "turn")[leads], TURN_SLACK, NOTE_SLACK)
    authority = by_origin(pool, np.ones(len(pool)))[leads]
    alike = meaning.mutual_likeness(pool.passages[leads])
    related = (alike >= RELATED) | (np.isnan(alike) & (share[:, None] >= share))
    restates: Mask = (
        ((alike >= NEARLY_THE_SAME) | (related & (share[:, None] >= MOST_OF_QUERY)))
        & (threads[:, None] != threads)  # Within a session, a repeat is mostly an echo.
        & (share[:, None] >= share - slack)
        & (authority[:, None] >= authority)
        & (standing[:, None] >= standing - STANDING_SLACK)
    )
    return restates


def reaches(scored: Scored, leads: Numbers, usual: float) -> Scores:
    """By how many points each passage may trail an older statement, and still pass it."""
    whole = (scored.word_share[leads] >= WHOLE_QUERY) & ~scored.pool.where("kind", "turn")[leads]
    return np.where(whole, WHOLE_QUERY_REACH * usual, usual)


def gains_for_newer(totals: Scores, oldest_first: Numbers, restates: Mask, reach: Scores) -> Scores:
    """What lifts each passage just above the older statements within its reach."""
    gains = np.zeros(len(totals))
    passes = restates & (totals - totals[:, None] < reach[:, None])
    passes = np.tril(passes[np.ix_(oldest_first, oldest_first)], -1)
    for place in np.flatnonzero(passes.any(axis=1)):
        newer, older = oldest_first[place], oldest_first[passes[place]]
        gains[newer] = max((totals[older] + gains[older]).max() + STEP - totals[newer], 0)
    return gains
