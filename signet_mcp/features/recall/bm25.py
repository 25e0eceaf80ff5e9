"""The keyword arm: BM25 over a passage, its neighbours and its whole thread."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signet_mcp.features.recall.corpus import Corpus, Numbers, Pool, Scores
from signet_mcp.features.recall.query import COMMONPLACE_TERMS

PASSAGE_BM25 = (0.9, 0.4)  # k1 and b. Passages are short and of like length.
THREAD_BM25 = (1.2, 0.75)
# What a word counts for when only the passage at this offset holds it. An answer follows its topic.
NEARBY = {-2: 0.6, -1: 0.8, 1: 0.6, 2: 0.4}
# "Fix" says little even in a store too small to show it.
COMMONPLACE_SHARE = 0.5
MOST_TERMS = 64
# A match with this many of a query's rarest terms is a full match, however long the query.
FULL_MATCH_TERMS = 8


@dataclass(frozen=True)
class _Term:
    text: str
    passages: Numbers
    repeats: NDArray[np.uint16]
    weight: float


@dataclass(frozen=True)
class WordScores:
    """Of a pool. Each is near 1 for a match with the whole query."""

    own: Scores
    nearby: Scores
    thread: Scores
    share: Scores  # Of the query's weight that the passage holds, however often.


class Words:
    def __init__(self, corpus: Corpus, terms: dict[str, int]) -> None:
        self._corpus = corpus
        looked_up = [self._look_up(term, count) for term, count in terms.items()]
        looked_up.sort(key=lambda term: -term.weight)
        self._terms = [term for term in looked_up if len(term.passages)][:MOST_TERMS]
        self.matched = [term.text for term in self._terms]
        self._full = sum(term.weight for term in looked_up[:FULL_MATCH_TERMS])
        usual = max(float(corpus.thread_lengths.sum()) / max(corpus.size, 1), 1.0)
        self._strengths = [
            _saturated(term.repeats, corpus.index.lengths[term.passages] / usual, *PASSAGE_BM25)
            for term in self._terms
        ]
        self.scores = np.zeros(len(corpus.visible), np.float32)
        for term, strengths in zip(self._terms, self._strengths, strict=True):
            self.scores[term.passages] += term.weight * strengths
        self.found = np.flatnonzero(self.scores > 0)  # All of them visible.

    def score(self, pool: Pool) -> WordScores:
        own = np.zeros((len(self._terms), len(pool)), np.float32)
        for row, term, strengths in zip(own, self._terms, self._strengths, strict=True):
            at = np.minimum(np.searchsorted(term.passages, pool.passages), len(strengths) - 1)
            row[:] = strengths[at] * (term.passages[at] == pool.passages)
        nearby = np.max([share * pool.beside(own, offset) for offset, share in NEARBY.items()], 0)
        weights = np.array([term.weight / self._full for term in self._terms])[:, None]
        return WordScores(
            own=(weights * own).sum(0),
            nearby=(weights * np.maximum(nearby - own, 0)).sum(0),
            thread=self._thread_scores(pool.threads),
            share=(weights * (own > 0)).sum(0),
        )

    def _look_up(self, term: str, count: int) -> _Term:
        passages, repeats = self._corpus.index.postings(term)
        seen = self._corpus.visible.take(passages)
        # Widened once, where numpy would do so each time that they are used as an index.
        passages = passages[seen].astype(np.intp)
        weight = _rarity(len(passages), self._corpus.size) * (1 + math.log(count))
        weight *= COMMONPLACE_SHARE if term in COMMONPLACE_TERMS else 1
        # A word that nothing holds still shows that a match is partial.
        return _Term(term, passages, repeats[seen], weight if len(passages) else weight / 2)

    def _thread_scores(self, threads: Numbers) -> Scores:
        corpus = self._corpus
        count = max(int(np.count_nonzero(corpus.thread_lengths)), 1)
        lengths = corpus.thread_lengths[threads] / max(corpus.thread_lengths.sum() / count, 1.0)
        scores, weights = np.zeros(len(threads)), []
        for term in self._terms:
            repeats = np.bincount(corpus.threads[term.passages], term.repeats, corpus.thread_count)
            weights.append(_rarity(int(np.count_nonzero(repeats > 0)), count))
            scores += weights[-1] * _saturated(repeats[threads], lengths, *THREAD_BM25)
        known = sum(term.weight for term in self._terms[:FULL_MATCH_TERMS]) / (self._full or 1)
        return scores * known / (sum(sorted(weights)[-FULL_MATCH_TERMS:]) or 1)


def _rarity(holders: int, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _saturated(repeats: NDArray[Any], lengths: Scores, k1: float, b: float) -> Scores:
    saturated: Scores = repeats * (k1 + 1) / (repeats + k1 * (1 - b + b * lengths))
    return saturated
