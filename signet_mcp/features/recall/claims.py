"""The graph's part in a search: which evidence is outdated, and which claims answer the query."""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from signet_mcp.core.projects import project_name
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.outdated import (
    is_taken_back,
    reversed_by,
    successors,
    superseded_in,
)
from signet_mcp.features.knowledge.replies import moment
from signet_mcp.features.knowledge.support import content_terms
from signet_mcp.features.knowledge.view import View
from signet_mcp.features.recall.corpus import Corpus, Numbers, Pool, Scores
from signet_mcp.features.recall.query import Query
from signet_mcp.language.terms import query_terms, terms
from signet_mcp.text import one_line
from signet_store.catalog import Mask
from signet_store.store import Store

# How outdated a row counts as, if it names code that its repository no longer has.
MISSING_CODE = 0.5


def with_reversals(graph: Graph, corpus: Corpus, seeds: Numbers) -> Numbers:
    """The passages, and those that take them back, which need share no word with the query."""
    if not graph.reversals.by_older:
        return seeds
    rows = set(corpus.catalog.passages["evidence"][seeds].tolist())
    spans = [corpus.catalog.passages_of(new) for row in rows for new in reversed_by(graph, row)[:1]]
    more = [span.start for span in spans if corpus.visible[span.start]]
    return np.concatenate([seeds, np.array(more, seeds.dtype)])


def graph_arms(graph: Graph, pool: Pool, query: Query, fit: Scores) -> dict[str, Scores]:
    """A row loses by the share of it that no longer holds, and the rows that replaced it inherit
    its lead in `fit`. A turn or a document says much besides, so it counts for half, and only when
    the query is about what changed."""
    outdated, inherited = np.zeros(len(pool)), dict[int, float]()
    for at, row in () if query.asks_of_the_past else _may_have_losses(graph, pool):
        for weight, share, heirs in _losses(graph, row, query, bool(pool.memories[at])):
            outdated[at] = max(outdated[at] - weight * share, -weight)
            for heir in heirs:
                inherited[heir] = max(inherited.get(heir, 0), weight * min(fit[at], 1))
    if missing := graph.catalog.missing:
        outdated = np.minimum(outdated, -MISSING_CODE * np.isin(pool.rows, list(missing)))
    lead = np.zeros(len(pool))
    for heir, inheritance in inherited.items():
        lead[pool.rows == heir] = inheritance
    return {"outdated": outdated, "successor": np.maximum(lead - fit, 0)}


def _may_have_losses(graph: Graph, pool: Pool) -> list[tuple[int, int]]:
    """Places in the pool, with their rows. The graph knows nothing of most."""
    supporting = graph.index.by_row if graph.index.superseded else ()
    dismissed, taken_back = graph.index.dismissed, graph.reversals.by_older
    return [
        (at, row)
        for at, row in enumerate(pool.rows.tolist())
        if row in supporting or row in dismissed or row in taken_back
    ]


def _losses(
    graph: Graph, row: int, query: Query, is_memory: bool
) -> Iterator[tuple[float, float, Sequence[int]]]:
    """For each thing in a row that no longer holds: its weight, its share, and what replaced it."""
    weight = 1.0 if is_memory else 0.5
    for old in superseded_in(graph, row):
        if is_memory or _is_about(old, query):
            heirs = [heir for new in successors(graph, old) for heir in new.best.rows]
            yield weight, 1 / len(graph.index.by_row[row]), heirs
    if newer := reversed_by(graph, row):
        share = graph.reversals.by_older[row][newer[0]]
        yield weight, share, newer[:1]
    for statement in graph.index.dismissed.get(row, ()):
        if statement.is_in_text:
            yield weight, statement.share, ()


def _is_about(claim: Claim, query: Query) -> bool:
    words = claim.words
    return not query.terms.keys().isdisjoint(terms(f"{words.claim} {words.value} {words.to}"))


def answering(view: View, query: str, rows: Mask, limit: int) -> list[tuple[Claim, float]]:
    """Claims from these rows, best first, each with the share of the query that it holds."""
    whole = sum(map(view.rarity, set(query_terms(query))))
    scores = view.matching(query)
    allowed = [claim for claim in scores if rows[list(claim.best.rows)].all()]
    allowed = [claim for claim in allowed if not is_taken_back(view.graph, claim)]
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
