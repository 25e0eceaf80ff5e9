"""Gather the candidates for a query, and score them by each arm separately."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from signet_mcp.core.summary import current_importance
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.recall.bm25 import Words, WordScores
from signet_mcp.features.recall.claims import graph_arms, with_reversals
from signet_mcp.features.recall.corpus import Corpus, Numbers, Pool, Scores, highest
from signet_mcp.features.recall.query import TIME_TERMS, Query
from signet_mcp.features.recall.semantic import SemanticQuery
from signet_mcp.language.periods import Period
from signet_mcp.language.terms import QUESTION_MARK, query_terms
from signet_store.catalog import Mask

DAY = 86_400
# People tell of a thing for days after it happens, and seldom long before.
DAYS_AFTER, DAYS_BEFORE = 5.0, 1.5
FULL_STATEMENT_TERMS = 40
FAIR_FIT = 0.4
ASKING_TERMS = frozenset([QUESTION_MARK])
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
    return pool.holding_any_of(ASKING_TERMS) & pool.turns


def as_statement(pool: Pool, query: Query, asks: Mask) -> Scores:
    """A turn that is brief or that asks seldom holds an answer; one that dates itself says when."""
    lengths = np.clip(pool.corpus.index.lengths[pool.passages], 1, FULL_STATEMENT_TERMS)
    fullness = np.log(lengths) / np.log(FULL_STATEMENT_TERMS)
    dated = pool.holding_any_of(TIME_TERMS) * (2.0 if query.asks_when else 0.5)
    scores: Scores = np.where(pool.turns, 2 * fullness - 1 - 0.3 * asks, 1.0)
    return scores + dated * (query.asks_when | pool.turns)


def by_origin(pool: Pool, fit: Scores) -> Scores:
    """In proportion to the fit, or any note would outrank the turn that has the answer."""
    chatter = TYPED * pool.where("origin", "user") + ASIDE * pool.corpus.asides(pool.passages)
    return np.where(pool.memories, np.minimum(fit, 1), chatter * np.minimum(fit / FAIR_FIT, 1))


SEEDS = 100  # From each of keywords and vectors.
LANE_SEEDS = 30
DEEP_SEARCH = 20
# With no word in common, a passage less like the query than this is noise.
LIKE = 0.25
# Enough, for a passage that something else speaks for.
FAINTLY_LIKE = 0.12


@dataclass(frozen=True)
class Scored:
    pool: Pool
    arms: dict[str, Scores]  # Each named as its weight is.
    matches: Mask  # The rest are in the pool only as context.
    likeness: Scores  # NaN without a vector.
    word_share: Scores
    terms: list[str]  # Those of the query that were matched.


def score_candidates(
    corpus: Corpus, query: Query, meaning: SemanticQuery, graph: Graph, limit: int
) -> Scored:
    words = Words(corpus, query.terms)
    tagged = rows_tagged(corpus, query)
    seeds = np.concatenate([*_seeds(corpus, query, words, meaning, tagged, limit)])
    pool = corpus.around(with_reversals(graph, corpus, seeds))
    worded, likeness = words.score(pool), meaning.likeness(pool.passages)
    guessed, asks = _guess_missing(likeness, worded), questions(pool)
    arms = {
        "words": worded.own,
        "nearby_words": worded.nearby,
        "session_words": worded.thread,
        **_meaning_arms(pool, guessed, asks),
        "speaker": by_speaker(pool, query),
        "time": by_time(pool, query),
        "tags": tagged[pool.rows].astype(float),
        "statement": as_statement(pool, query, asks),
        "origin": by_origin(pool, worded.share + guessed),
        "importance": current_importance(corpus.catalog, pool.rows.astype(np.intp), query.now),
        "feedback": pool.column("feedback"),
        "validity": -(pool.column("valid_from") > query.now.timestamp()).astype(float),
        **graph_arms(graph, pool, query, worded.share),
    }
    answers = pool.beside(asks & (worded.own > 0), -1, False)
    matches = _matches(arms, likeness) | answers
    return Scored(pool, arms, matches, likeness, worded.share, words.matched)


def _seeds(
    corpus: Corpus, query: Query, words: Words, meaning: SemanticQuery, tagged: Mask, limit: int
) -> Iterator[Numbers]:
    count = max(SEEDS, 3 * limit)
    deep = highest(words.scores, words.found, DEEP_SEARCH * count)
    yield highest(words.scores, deep, count)
    yield _one_per_thread(corpus, words.scores, deep)[:limit]
    yield meaning.nearest(corpus.visible, count)
    for rows in _lanes(corpus, query, tagged):
        lane = corpus.passages_in(rows)
        if 0 < np.count_nonzero(lane) < corpus.size:
            yield highest(words.scores, words.found[lane[words.found]], LANE_SEEDS)
            yield meaning.nearest(lane, LANE_SEEDS)
    if query.only_a_date:
        then = rows_about_then(corpus, query.periods)
        yield np.flatnonzero(corpus.passages_in(then))[:SEEDS]
    if tagged.any():
        yield np.flatnonzero(corpus.passages_in(tagged))[-SEEDS:]


def _one_per_thread(corpus: Corpus, scores: Scores, found: Numbers) -> Numbers:
    """One long session can hold all of the best passages, and must not hide every other."""
    found = found[np.argsort(-scores[found], kind="stable")]
    return found[np.sort(np.unique(corpus.threads[found], return_index=True)[1])]


def _lanes(corpus: Corpus, query: Query, tagged: Mask) -> Iterator[Mask]:
    """Rows that an arm favours get seeds of their own, or chatter would crowd them out unscored."""
    yield corpus.catalog.where("kind", "memory")
    if query.speakers:
        yield corpus.catalog.where("speaker", *query.speakers)
    if query.periods:
        yield rows_about_then(corpus, query.periods)
    if tagged.any():
        yield tagged


def _guess_missing(likeness: Scores, worded: WordScores) -> Scores:
    """A passage that waits for its vector should not lose to worse ones that have theirs."""
    return np.where(np.isnan(likeness), 0.5 * np.minimum(worded.share, 1), np.maximum(likeness, 0))


def _meaning_arms(pool: Pool, likeness: Scores, asks: Mask) -> dict[str, Scores]:
    """A passage stands in for a neighbour that it lacks, so a lone note loses nothing."""
    earlier, later = pool.beside(likeness, -2, likeness), pool.beside(likeness, 1, likeness)
    prompt = np.where(pool.beside(asks, -1, False), pool.beside(likeness, -1), likeness)
    return {
        "meaning": likeness,
        "nearby_meaning": 0.5 * prompt + 0.25 * (earlier + later),
        "session_meaning": pool.thread_best(likeness),
    }


def _matches(arms: dict[str, Scores], likeness: Scores) -> Mask:
    spoken_for = (arms["nearby_words"] > 0) | (arms["time"] > 0.5) | (arms["speaker"] > 0)
    matches: Mask = (
        (arms["words"] > 0)
        | (arms["tags"] > 0)
        | (arms["successor"] > 0)
        | (likeness >= np.where(spoken_for, FAINTLY_LIKE, LIKE))
        | (arms["time"] > 1)  # Asked for by date alone.
    )
    return matches
