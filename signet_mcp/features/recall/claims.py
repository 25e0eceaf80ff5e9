"""The graph's part in a search: which evidence is outdated, and which claims answer the query."""

import heapq
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from signet_mcp.core.projects import project_name
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.replies import moment
from signet_mcp.features.knowledge.support import content_terms
from signet_mcp.features.knowledge.view import View, successors, superseded_in
from signet_mcp.features.recall.corpus import Pool, Scores
from signet_mcp.features.recall.query import Query
from signet_mcp.language.terms import query_terms, terms
from signet_mcp.text import one_line
from signet_store.catalog import Mask
from signet_store.store import Store


def graph_arms(graph: Graph, pool: Pool, query: Query, fit: Scores) -> dict[str, Scores]:
    """A row loses by the share of its claims that were superseded, and the rows that superseded
    them inherit its lead in `fit`. A turn or a document says much besides, so it counts for half,
    and only when the query is about those claims."""
    outdated, inherited = np.zeros(len(pool)), dict[int, float]()
    is_memory, rows = pool.where("kind", "memory"), pool.rows.tolist()
    for at, row in enumerate(rows if graph.index.superseded and not query.asks_of_the_past else ()):
        for old in superseded_in(graph, row):
            if weight := 1.0 if is_memory[at] else 0.5 * _is_about(old, query):
                outdated[at] -= weight / len(graph.index.by_row[row])
                for heir in (heir for new in successors(graph, old) for heir in new.best.rows):
                    inherited[heir] = max(inherited.get(heir, 0), weight * min(fit[at], 1))
    lead = np.array([inherited.get(row, 0) for row in rows]) - fit
    return {"outdated": outdated, "successor": np.maximum(lead, 0)}


def _is_about(claim: Claim, query: Query) -> bool:
    words = claim.words
    return not query.terms.keys().isdisjoint(terms(f"{words.claim} {words.value} {words.to}"))


def answering(view: View, query: str, rows: Mask, limit: int) -> list[tuple[Claim, float]]:
    """Claims from these rows, best first, each with the share of the query that it holds."""
    whole = sum(map(view.rarity, set(query_terms(query))))
    scores = view.matching(query)
    allowed = [claim for claim in scores if rows[list(claim.best.rows)].all()]
    best = heapq.nlargest(limit, allowed, key=lambda c: (scores[c], c.time, c.id))
    return [(claim, scores[claim] / whole) for claim in best]


def is_told_by(claim: Claim, shown: Mapping[int, str]) -> bool:
    """Whether a reply that shows these rows' texts already shows the claim's source."""
    value = set(content_terms(claim.words.to or claim.words.value))
    sources: Collection[int] = {row for statement in claim.current for row in statement.rows}
    return any(value <= set(content_terms(shown[row])) for row in sources if row in shown)


def summarise_claim(store: Store, claim: Claim, length: int) -> dict[str, Any]:
    """The fields of a hit."""
    said = claim.best.said
    return {
        "id": claim.id,
        "kind": "claim",
        "content": one_line(claim.sentence, length),
        "truncated": len(claim.sentence) > length or None,
        "time": moment(claim.time),
        "project": project_name(store, claim.slot.scope.project),
        "tags": [],
        "valid_from": said.valid_from,
        "valid_until": said.valid_until,
        "trust": claim.trust,
    }
