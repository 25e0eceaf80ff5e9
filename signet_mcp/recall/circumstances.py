"""The arms that look past a passage's topic: who said it, when, and with what standing."""

from collections.abc import Sequence

import numpy as np

from signet_mcp.language.periods import Period
from signet_mcp.language.terms import QUESTION_MARK, query_terms
from signet_mcp.recall.corpus import Corpus, Pool, Scores
from signet_mcp.recall.query import TIME_TERMS, Query
from signet_store.catalog import Mask

DAY = 86_400
# People tell of a thing for days after it happens, and seldom long before.
DAYS_AFTER, DAYS_BEFORE = 5.0, 1.5
FULL_STATEMENT_TERMS = 40
FAIR_FIT = 0.4
TYPED, ASIDE = 0.5, -0.5  # Where an explicit save stands at 1, and other text at 0.


def by_speaker(pool: Pool, query: Query) -> Scores:
    """A note has no speaker, so it counts if it names the person."""
    if not query.speakers:
        return np.zeros(len(pool))
    about = pool.holding(*query_terms(" ".join(query.speakers))) & pool.where("speaker", None)
    return (pool.where("speaker", *query.speakers) | about).astype(float)


def by_time(pool: Pool, query: Query) -> Scores:
    """It counts double when the date is all that there is to go on."""
    times, closeness = pool.column("occurred_at"), np.zeros(len(pool))
    for period in query.periods:
        late = np.maximum(times - period.end.timestamp(), 0) / (DAYS_AFTER * DAY)
        early = np.maximum(period.start.timestamp() - times, 0) / (DAYS_BEFORE * DAY)
        closeness = np.maximum(closeness, np.exp(-late - early))
    return 2 * closeness if query.only_a_date else closeness


def rows_about_then(corpus: Corpus, periods: Sequence[Period]) -> Mask:
    times, rows = corpus.catalog.rows["occurred_at"], np.zeros(len(corpus.rows), np.bool_)
    for period in periods:
        start, end = period.start.timestamp(), period.end.timestamp()
        rows |= (times >= start) & (times < end + DAYS_AFTER * DAY)
    return rows


def rows_tagged(corpus: Corpus, query: Query) -> Mask:
    words = {word.strip("#[]()\"'`,.:;?!") for word in query.question.lower().split()}
    rows = np.zeros(len(corpus.rows), np.bool_)
    for tag in words & corpus.catalog.tags.keys():
        rows |= corpus.catalog.tagged(tag)
    return rows


def questions(pool: Pool) -> Mask:
    return pool.holding(QUESTION_MARK) & pool.where("kind", "turn")


def as_statement(pool: Pool, query: Query, asks: Mask) -> Scores:
    """A turn that is brief or that asks seldom holds an answer; one that dates itself says when."""
    lengths = np.clip(pool.corpus.index.lengths[pool.passages], 1, FULL_STATEMENT_TERMS)
    fullness = np.log(lengths) / np.log(FULL_STATEMENT_TERMS)
    dated = pool.holding(*TIME_TERMS) * (2.0 if query.asks_when else 0.5)
    scores: Scores = np.where(pool.where("kind", "turn"), 2 * fullness - 1 - 0.3 * asks, 1.0)
    return scores + dated * (query.asks_when | pool.where("kind", "turn"))


def by_origin(pool: Pool, fit: Scores) -> Scores:
    """In proportion to the fit, or any note would outrank the turn that has the answer."""
    chatter = TYPED * pool.where("origin", "user") + ASIDE * pool.corpus.asides(pool.passages)
    saved = pool.where("kind", "memory")
    return np.where(saved, np.minimum(fit, 1), chatter * np.minimum(fit / FAIR_FIT, 1))
