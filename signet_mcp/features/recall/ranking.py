"""The one step that turns the arms' scores into a ranking, of rows or of sessions."""

from dataclasses import dataclass

import numpy as np

from signet_mcp.recall.arms import Scored
from signet_mcp.recall.corpus import Numbers, Scores
from signet_mcp.recall.meaning import Meaning
from signet_mcp.recall.query import Query
from signet_mcp.recall.recency import gains_for_newer, reaches, restatements
from signet_mcp.recall.weights import Weights
from signet_store.catalog import Mask

HALF_SCORE_POINTS = 10.0  # About what a fair match earns.
TURNS_PER_SESSION = 3
COMPARED = 30  # The best this many are compared with each other, to put newer before older.
STANDING = ("importance", "feedback", "validity", "outdated", "speaker")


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
    def __init__(self, scored: Scored, query: Query, meaning: Meaning, weights: Weights) -> None:
        self.scored = scored
        self._query, self._meaning, self._weights = query, meaning, weights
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
            restates = restatements(self.scored, self._meaning, best, standing)
            reach = reaches(self.scored, best, self._weights.newer)
            gains[:COMPARED] = gains_for_newer(totals[:COMPARED], oldest_first, restates, reach)
        return gains

    def _match(self, at: int) -> Match:
        pool = self.scored.pool
        passages, number = pool.corpus.catalog.passages, pool.passages[at]
        start = 0 if passages["hint"][number] else int(passages["start"][number])
        return Match(int(pool.rows[at]), start)
