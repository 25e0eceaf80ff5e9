"""Gather the candidates for a query, and score them by each arm separately."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from signet_mcp.knowledge.graph import Graph
from signet_mcp.knowledge.recalling import graph_arms
from signet_mcp.memory.importance import current_importance
from signet_mcp.recall import circumstances
from signet_mcp.recall.corpus import Corpus, Numbers, Pool, Scores, highest
from signet_mcp.recall.meaning import Meaning
from signet_mcp.recall.query import Query
from signet_mcp.recall.words import Words, WordScores
from signet_store.catalog import Mask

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
    corpus: Corpus, query: Query, meaning: Meaning, graph: Graph, limit: int
) -> Scored:
    words = Words(corpus, query.terms)
    tagged = circumstances.rows_tagged(corpus, query)
    pool = corpus.around(np.concatenate([*_seeds(corpus, query, words, meaning, tagged, limit)]))
    worded, likeness = words.score(pool), meaning.likeness(pool.passages)
    guessed, asks = _guess_missing(likeness, worded), circumstances.questions(pool)
    arms = {
        "words": worded.own,
        "nearby_words": worded.nearby,
        "session_words": worded.thread,
        **_meaning_arms(pool, guessed, asks),
        "speaker": circumstances.by_speaker(pool, query),
        "time": circumstances.by_time(pool, query),
        "tags": tagged[pool.rows].astype(float),
        "statement": circumstances.as_statement(pool, query, asks),
        "origin": circumstances.by_origin(pool, worded.share + guessed),
        "importance": current_importance(corpus.catalog, pool.rows.astype(np.intp), query.now),
        "feedback": pool.column("feedback"),
        "validity": -(pool.column("valid_from") > query.now.timestamp()).astype(float),
        **graph_arms(graph, pool, query, worded.share),
    }
    answers = pool.beside(asks & (worded.own > 0), -1, False)
    matches = _matches(arms, likeness) | answers
    return Scored(pool, arms, matches, likeness, worded.share, words.matched)


def _seeds(
    corpus: Corpus, query: Query, words: Words, meaning: Meaning, tagged: Mask, limit: int
) -> Iterator[Numbers]:
    count = max(SEEDS, 3 * limit)
    yield highest(words.scores, corpus.visible, count)
    yield _one_per_thread(corpus, words.scores, count)[:limit]
    yield meaning.nearest(corpus.visible, count)
    for rows in _lanes(corpus, query, tagged):
        lane = corpus.passages_in(rows)
        if 0 < np.count_nonzero(lane) < corpus.size:
            yield highest(words.scores, lane, LANE_SEEDS)
            yield meaning.nearest(lane, LANE_SEEDS)
    if query.only_a_date:
        then = circumstances.rows_about_then(corpus, query.periods)
        yield np.flatnonzero(corpus.passages_in(then))[:SEEDS]
    if tagged.any():
        yield np.flatnonzero(corpus.passages_in(tagged))[-SEEDS:]


def _one_per_thread(corpus: Corpus, scores: Scores, count: int) -> Numbers:
    """One long session can hold all of the best passages, and must not hide every other."""
    found = highest(scores, corpus.visible, DEEP_SEARCH * count)
    found = found[np.argsort(-scores[found], kind="stable")]
    return found[np.sort(np.unique(corpus.threads[found], return_index=True)[1])]


def _lanes(corpus: Corpus, query: Query, tagged: Mask) -> Iterator[Mask]:
    """Rows that an arm favours get seeds of their own, or chatter would crowd them out unscored."""
    yield corpus.catalog.where("kind", "memory")
    if query.speakers:
        yield corpus.catalog.where("speaker", *query.speakers)
    if query.periods:
        yield circumstances.rows_about_then(corpus, query.periods)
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
        | (likeness >= np.where(spoken_for, FAINTLY_LIKE, LIKE))
        | (arms["time"] > 1)  # Asked for by date alone.
    )
    return matches
