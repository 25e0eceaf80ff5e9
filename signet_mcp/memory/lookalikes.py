"""Memories that a new one repeats exactly, or resembles. Only an exact repeat is turned away."""

import numpy as np

from signet_mcp.indexing.keywords import Keywords
from signet_mcp.language.terms import query_terms
from signet_mcp.memory.visibility import agent_viewer, in_scope, visible_passages, visible_rows
from signet_mcp.operation import Call
from signet_store.records import Evidence
from signet_store.store import Store

# The share of their words that two texts must have in common to be worth pointing out.
SIMILAR = 0.5
MOST_SIMILAR = 3
# Only the start of a long text is compared.
COMPARED_CHARACTERS = 1000


def find_duplicate(store: Store, new: Evidence) -> Evidence | None:
    """The agent's own current memory that says the same, for the same time, to the same readers."""
    catalog = store.catalog
    rows = catalog.rows["content_hash"] == new.content_hash
    if not rows.any():
        return None
    rows &= catalog.where("kind", "memory") & catalog.where("state", "active")
    rows &= catalog.where("agent", new.agent) & (catalog.rows["private"] == new.private)
    rows &= in_scope(catalog, agent_viewer(store, new.agent, store.projects.ids_of(new.project)))
    return next(
        (old for old in store.evidence.fetch(np.flatnonzero(rows)) if _repeats(new, old)), None
    )


def find_similar(call: Call, new: Evidence) -> list[Evidence]:
    """By shared words, because the write path never waits for the embedding model."""
    words = _words(new)
    if not words:
        return []
    catalog, index = call.store.catalog, call.runtime.shared(Keywords).current()
    shared = np.bincount(index.holders(words))
    passages = np.flatnonzero(shared >= len(words) * SIMILAR)
    if not len(passages):
        return []
    viewer = agent_viewer(call.store, new.agent, call.store.projects.ids_of(new.project))
    memories = visible_rows(catalog, viewer) & catalog.where("kind", "memory")
    passages = passages[visible_passages(catalog, memories)[passages]]
    closeness = shared[passages] / (len(words) + index.lengths[passages])
    best = passages[np.lexsort((-passages, -closeness))[: MOST_SIMILAR * 2]]
    candidates = call.store.evidence.fetch(dict.fromkeys(catalog.passages["evidence"][best]))
    similar = [old for old in candidates if _overlap(words, _words(old)) >= SIMILAR]
    return [old for old in similar if old.id != new.supersedes][:MOST_SIMILAR]


def _repeats(new: Evidence, old: Evidence) -> bool:
    is_dated = new.occurred_at != new.recorded_at
    return (
        (new.valid_from, new.valid_until) == (old.valid_from, old.valid_until)
        and (not is_dated or new.occurred_at == old.occurred_at)
        and new.structured in (None, old.structured)
        # A correction may change no more than case or punctuation.
        and not (new.supersedes == old.id and new.content != old.content)
    )


def _words(evidence: Evidence) -> set[str]:
    return set(query_terms(evidence.content[:COMPARED_CHARACTERS]))


def _overlap(these: set[str], those: set[str]) -> float:
    return 2 * len(these & those) / (len(these) + len(those))
