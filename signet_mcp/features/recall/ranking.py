"""Ranking: fuse the arms' scores, and prefer the newer of two like statements.

There is no blanket boost for recent text, which would bury an old answer under new chatter.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from signet_mcp.core.operation import Call
from signet_mcp.core.visibility import Filters, Viewer
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.recall.arms import Scored, by_origin, score_candidates
from signet_mcp.features.recall.corpus import Corpus, Numbers, Scores, Tallies
from signet_mcp.features.recall.indexes import Keywords, Model
from signet_mcp.features.recall.query import Query, names_in, read_query
from signet_mcp.features.recall.semantic import Baselines, SemanticQuery, semantic_query
from signet_mcp.settings import Weights
from signet_store.catalog import Catalog, Mask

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

HALF_SCORE_POINTS = 10.0  # About what a fair match earns.
TURNS_PER_SESSION = 3
COMPARED = 30  # The best this many are compared with each other, to put newer before older.
STANDING = ("importance", "feedback", "validity", "outdated", "speaker")
# A model loads in well under this; past it, keywords answer alone.
MODEL_PATIENCE_SECONDS = 1.0


def restatements(scored: Scored, meaning: SemanticQuery, leads: Numbers, standing: Scores) -> Mask:
    """Whether passage i answers the query as passage j does, and with as much authority."""
    pool = scored.pool
    threads, share = pool.threads[leads], scored.word_share[leads]
    slack = np.where(pool.turns[leads], TURN_SLACK, NOTE_SLACK)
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
    whole = (scored.word_share[leads] >= WHOLE_QUERY) & ~scored.pool.turns[leads]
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


@dataclass(frozen=True)
class Match:
    row: int
    start: int  # Of the passage that matched.


@dataclass(frozen=True)
class Ranked:
    matches: list[Match]  # Best first. A row has one, and a session one for each of its best turns.
    points: dict[str, float]

    @property
    def best(self) -> Match:
        return self.matches[0]

    @property
    def score(self) -> float:
        """From 0 to 1, in the order of the points."""
        positive = float(np.logaddexp(0, sum(self.points.values())))
        return round(positive / (positive + HALF_SCORE_POINTS), 4)

    def explanation(self) -> dict[str, float]:
        largest_first = sorted(self.points.items(), key=lambda item: -abs(item[1]))
        return {arm: rounded for arm, points in largest_first if (rounded := round(points, 2))}


class Fusion:
    def __init__(
        self, scored: Scored, query: Query, meaning: SemanticQuery, weights: Weights, viewer: Viewer
    ) -> None:
        self.viewer = viewer
        self.scored = scored
        self.meaning = meaning
        self._query, self._weights = query, weights
        self._points = {arm: getattr(weights, arm) * each for arm, each in scored.arms.items()}
        self._totals: Scores = np.sum(list(self._points.values()), axis=0)

    def rows(self, limit: int, among: Mask | None = None) -> list[Ranked]:
        best = self._best_passages(self.scored.matches if among is None else among)
        return self._ranked([[at] for at in best[: max(limit, COMPARED)].tolist()], limit)

    def sessions(self, limit: int) -> list[Ranked]:
        best = self._best_passages(self.scored.matches)
        turns: dict[int, list[int]] = {}
        for at, thread in zip(best.tolist(), self.scored.pool.threads[best].tolist(), strict=True):
            turns.setdefault(thread, []).append(at)
        groups = [group[:TURNS_PER_SESSION] for group in turns.values()]
        return self._ranked(groups[: max(limit, COMPARED)], limit)

    def _best_passages(self, among: Mask) -> Numbers:
        """Each row's best passage, best first; of equals, the newest."""
        pool, found = self.scored.pool, np.flatnonzero(among)
        rows, times = pool.rows[found], pool.column("occurred_at")[found]
        order = np.lexsort((-rows, -times, -self._totals[found]))
        return found[order[np.sort(np.unique(rows[order], return_index=True)[1])]]

    def _ranked(self, groups: list[list[int]], limit: int) -> list[Ranked]:
        leads = np.array([group[0] for group in groups], np.intp)
        points = {arm: each[leads] for arm, each in self._points.items()}
        points["further_turns"] = np.array([self._further(group) for group in groups])
        totals = self._totals[leads] + points["further_turns"]
        points["newer"] = self._gains_for_newer(leads, totals)
        table = np.array(list(points.values())).T.tolist()
        return [
            Ranked([self._match(at) for at in groups[n]], dict(zip(points, table[n], strict=True)))
            for n in np.argsort(-totals - points["newer"], kind="stable")[:limit]
        ]

    def _further(self, group: list[int]) -> float:
        further = sum(self._totals[at] for at in group[1:])
        return float(self._weights.further_turns * further / TURNS_PER_SESSION)

    def _gains_for_newer(self, leads: Numbers, totals: Scores) -> Scores:
        gains = np.zeros(len(leads))
        # Pasted text is looking for its own origin, however old.
        if self._weights.newer and self._query.question and not self._query.asks_of_the_past:
            pool, best = self.scored.pool, leads[:COMPARED]
            oldest_first = np.lexsort((pool.rows[best], pool.column("occurred_at")[best]))
            standing = np.sum([self._points[arm][best] for arm in STANDING], axis=0)
            restates = restatements(self.scored, self.meaning, best, standing)
            reach = reaches(self.scored, best, self._weights.newer)
            gains[:COMPARED] = gains_for_newer(totals[:COMPARED], oldest_first, restates, reach)
        return gains

    def _match(self, at: int) -> Match:
        pool = self.scored.pool
        passages, number = pool.corpus.catalog.passages, pool.passages[at]
        start = 0 if passages["hint"][number] else int(passages["start"][number])
        return Match(int(pool.rows[at]), start)


@dataclass(frozen=True)
class SearchEngine:
    """The long-lived parts that a search reads."""

    keywords: Keywords
    model: Model
    knowledge: KnowledgeBase
    baselines: Baselines = field(default_factory=Baselines)
    tallies: Tallies = field(default_factory=Tallies)


@contextmanager
def ranking(
    call: Call,
    engine: SearchEngine,
    text: str,
    filters: Filters,
    now: datetime | None,
    limit: int,
    patience_seconds: float = MODEL_PATIENCE_SECONDS,
) -> Iterator[tuple[Fusion, list[str]]]:
    """Yield the fused arms and what is degraded, holding the store's lock meanwhile."""
    # "Yesterday" is the user's, and the leader runs on their machine.
    query = read_query(text, now or call.now.astimezone(), _speakers(call, text, filters))
    meaning = semantic_query(
        call.runtime, engine.model, engine.baselines, query.as_spoken, patience_seconds
    )
    with call.store.lock:
        index, viewer = engine.keywords.current(), filters.viewer(call)
        rows = _current_rows(call.store.catalog, viewer, filters, query)
        corpus = Corpus(call.store.catalog, index, rows, engine.tallies)
        scored = score_candidates(corpus, query, meaning, engine.knowledge.graph(), limit)
        degraded = [*meaning.degraded(corpus.visible), *filters.degraded(call)]
        yield Fusion(scored, query, meaning, call.runtime.settings.ranking, viewer), degraded


def _speakers(call: Call, text: str, filters: Filters) -> list[str]:
    with call.store.lock:
        catalog = call.store.catalog
        if not (names := names_in(text, catalog.labels["speaker"].names)):
            return []
        rows = filters.rows(call)
        return [name for name in names if (rows & catalog.where("speaker", name)).any()]


def _current_rows(catalog: Catalog, viewer: Viewer, filters: Filters, query: Query) -> Mask:
    """A fact that has expired is found only by a search that looks back to when it held."""
    earliest = min(filter(None, (query.now, filters.since, filters.until)))
    expired = catalog.rows["valid_until"] < earliest.timestamp()
    return filters.rows_for(catalog, viewer) & np.logical_not(expired)
