"""How much stored text bears on a prompt, on an absolute scale: the best match may be no match."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial

import numpy as np

from signet_mcp.core.operation import Call
from signet_mcp.core.visibility import Filters, Viewer
from signet_mcp.features.recall.corpus import ASIDE_IMPORTANCE, Corpus, Numbers, Scores
from signet_mcp.features.recall.query import COMMONPLACE_TERMS, SMALL_TALK_TERMS
from signet_mcp.features.recall.ranking import Fusion, Match, SearchEngine, ranking
from signet_mcp.language.terms import query_terms
from signet_store.catalog import Catalog, Mask

# Relevance is likeness in meaning, plus this much for holding all of the prompt's words.
WORDS_WORTH = 0.4
NOTE_FLOOR = 0.46
# The more text there is, the closer some of it comes to any prompt by chance.
PASSAGE_FLOOR, RISE_PER_TENFOLD = 0.48, 0.04
TURN_FLOOR, TURN_RISE_PER_TENFOLD = 0.42, 0.09
# A model finds any two texts alike in a language that it does not know, and words meet by chance.
LEAST_SHARE, LEAST_LIKENESS = 0.3, 0.38
SHORTEST_PASSAGE_TERMS = 6
# With no vector, words alone must make the case. For a turn, so may those of its session.
UNKNOWN_LIKENESS, SESSION_WORDS_WORTH = 0.3, 0.1
# For a turn of one of the few sessions that name an identifier which the prompt names.
IDENTIFIER_WORTH = 0.15
# A word that more than this share of sessions hold, and more than a few, names no subject.
WIDESPREAD, FEW_SESSIONS = 0.3, 4
CANDIDATES = 30
PATIENCE_SECONDS = 0.3  # For a model that is loading: the user is waiting too.
# A hook that has time to spare waits longer, but keeps enough to answer in.
MOST_PATIENCE_SECONDS, ANSWERING_SECONDS = 2.0, 1.0

_CHORES = frozenset(query_terms("push pull github git pr branch everything implement"))
# Every task in a project names the same site and folders.
_PLACE = re.compile(r"https?://\S+|(?<!\S)[^\s/\\]*(?:[/\\][^\s/\\]+)+[/\\](?=\w)")
_IDENTIFIER = re.compile(r"(?<![\w/\\])(?:[a-z]+_\w+|[A-Za-z][a-z]+[A-Z][a-z]\w*)(?![\w/\\])")


class _WithoutToolCalls(Filters):
    def rows_for(self, catalog: Catalog, viewer: Viewer) -> Mask:
        is_call = catalog.where("kind", "turn") & (catalog.rows["importance"] < ASIDE_IMPORTANCE)
        return super().rows_for(catalog, viewer) & np.logical_not(is_call)


class Relevance:
    """Valid while the store's lock is held."""

    def __init__(self, fusion: Fusion, prompt: str) -> None:
        self._fusion, self._scored, self._pool = fusion, fusion.scored, fusion.scored.pool
        self._corpus = corpus = self._pool.corpus
        likeness = np.nan_to_num(self._scored.likeness, nan=UNKNOWN_LIKENESS)
        self._scores: Scores = likeness + WORDS_WORTH * np.minimum(self._scored.word_share, 1)
        arms = self._scored.arms
        self._holds = (arms["validity"] == 0) & (arms["feedback"] >= 0)
        self._tenfolds = float(np.log10(max(corpus.size, 1)))
        # Not of a method: that cycle would keep the corpus's arrays until the collector next ran.
        self._sessions_holding = cache(partial(_sessions_holding, corpus))
        sessions = np.count_nonzero(corpus.thread_lengths)
        self._most_sessions = max(FEW_SESSIONS, WIDESPREAD * sessions)
        self.subject = self.subject_of(prompt)
        self._turn_scores = self._scores + IDENTIFIER_WORTH * self._names_identifier(prompt)
        unembedded = np.isnan(self._scored.likeness)
        self._turn_scores += unembedded * SESSION_WORDS_WORTH * arms["session_words"]
        self.turn_floor = TURN_FLOOR + TURN_RISE_PER_TENFOLD * self._tenfolds

    def subject_of(self, text: str) -> frozenset[str]:
        """The terms of a text that tell one piece of work from another."""
        terms = (
            set(query_terms(_PLACE.sub("", text), or_stop_words=False))
            - COMMONPLACE_TERMS
            - _CHORES
        )
        return frozenset(t for t in terms if len(self._sessions_holding(t)) <= self._most_sessions)

    def notes(self, among: Mask, limit: int) -> list[Match]:
        """Memories and documents. A note on tests helps "run the tests"; a document needs more."""
        pool, scores = self._pool, self._scores
        telling = set(self._scored.terms) - COMMONPLACE_TERMS
        passage = pool.where("kind", "document") & pool.holding(*telling)
        passage &= self._corpus.index.lengths[pool.passages] >= SHORTEST_PASSAGE_TERMS
        passage &= scores >= PASSAGE_FLOOR + RISE_PER_TENFOLD * self._tenfolds
        good = passage | (pool.where("kind", "memory") & (scores >= NOTE_FLOOR))
        wanted = good & self._holds & among[pool.rows]
        return [each.best for each in self._fusion.rows(limit, wanted)]

    def turns(self, among: Mask, floor: float, *, both_ways: bool = False) -> dict[int, float]:
        """Those that reach `floor`, best first. `both_ways` is by words and by meaning alike."""
        pool = self._pool
        wanted = pool.where("kind", "turn") & self._holds & among[pool.rows]
        if both_ways:
            wanted &= self._scored.word_share >= LEAST_SHARE
            wanted &= np.nan_to_num(self._scored.likeness, nan=1) >= LEAST_LIKENESS
        found = np.flatnonzero(wanted & (self._turn_scores >= floor))
        best: dict[int, float] = {}
        for at in found[np.argsort(-self._turn_scores[found], kind="stable")]:
            best.setdefault(int(pool.rows[at]), float(self._turn_scores[at]))
        return best

    def likeness(self, rows: Iterable[int]) -> float:
        """Of the prompt to the nearest of these rows, or 0 with no vectors."""
        found = self._fusion.meaning.likeness(self._passages(rows))
        return float(np.nan_to_num(found).max(initial=0))

    def turns_like(self, rows: Sequence[int], among: Mask, floor: float) -> list[int]:
        """Those that are near in meaning to `rows` taken together, whatever the prompt says."""
        meaning = self._fusion.meaning
        if meaning.vectors is None:
            return []
        centre = np.nansum(meaning.vectors.index.vectors(self._passages(rows)), axis=0)
        if not centre.any():
            return []
        meaning = replace(meaning, query=centre / np.linalg.norm(centre))
        near = meaning.nearest(self._corpus.passages_in(among), CANDIDATES)
        near = near[meaning.likeness(near) >= floor]
        return list(dict.fromkeys(self._corpus.catalog.passages["evidence"][near].tolist()))

    def _passages(self, rows: Iterable[int]) -> Numbers:
        spans = map(self._corpus.catalog.passages_of, rows)
        return np.array([n for span in spans for n in range(span.start, span.stop)], np.int64)

    def _names_identifier(self, prompt: str) -> Mask:
        wholes = {term for name in _IDENTIFIER.findall(prompt) for term in query_terms(name)[:1]}
        few = [each for each in map(self._sessions_holding, wholes) if len(each) <= FEW_SESSIONS]
        return np.isin(self._pool.threads, np.concatenate([[], *few]))


def _sessions_holding(corpus: Corpus, term: str) -> Numbers:
    passages = corpus.index.postings(term)[0]
    return np.unique(corpus.threads[passages[corpus.visible[passages]]])


def is_small_talk(prompt: str) -> bool:
    return set(query_terms(prompt, or_stop_words=False)) <= SMALL_TALK_TERMS


@contextmanager
def relevance_to(
    call: Call, engine: SearchEngine, prompt: str, *, only_saved: bool, seconds_left: float = 0
) -> Iterator[tuple[Relevance, list[str]]]:
    """Also yields what was degraded, and holds the store's lock meanwhile."""
    filters = _WithoutToolCalls.model_validate({"kind": "memory"} if only_saved else {})
    spare = min(seconds_left - ANSWERING_SECONDS, MOST_PATIENCE_SECONDS)
    patience = max(PATIENCE_SECONDS, spare)
    searching = ranking(call, engine, prompt, filters, None, CANDIDATES, patience)
    with searching as (fusion, degraded):
        yield Relevance(fusion, prompt), degraded
