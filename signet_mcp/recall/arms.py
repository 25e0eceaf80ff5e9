"""The keyword and vector arms. Each scores every visible passage that it can."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.indexing.keywords import Keywords
from signet_mcp.indexing.model import PENDING, UNAVAILABLE, Model
from signet_mcp.indexing.vectors import EMBEDDING_SLICE, Vectors
from signet_mcp.memory.visibility import live_passages
from signet_mcp.recall.terms import query_terms
from signet_mcp.runtime import Runtime
from signet_store.catalog import Mask

Scores = NDArray[np.float32]

K1, B = 1.2, 0.75
CANDIDATES = 200
# A model loads in well under this; past it, keywords answer alone.
MODEL_PATIENCE_SECONDS = 1.0


@dataclass(frozen=True)
class Meaning:
    """A query's vector and the index to search with it, or why there is none."""

    vectors: Vectors | None = None
    query: Scores | None = None
    absence: str = UNAVAILABLE

    def degraded(self, visible: Mask) -> list[str]:
        if self.vectors is None:
            return [self.absence]
        return [PENDING] if (self.vectors.missing() & visible).any() else []


def meaning_of(runtime: Runtime, query: str) -> Meaning:
    """Slow, so it runs outside the store's lock."""
    model = runtime.shared(Model)
    vectors = model.wait(MODEL_PATIENCE_SECONDS)
    if vectors is None:
        return Meaning(absence=model.absence())
    with runtime.store.lock:
        pending = np.flatnonzero(vectors.missing() & live_passages(runtime.store.catalog))
    try:
        # What was saved a moment ago should be found by meaning too.
        if 0 < len(pending) <= EMBEDDING_SLICE:
            vectors.embed(pending)
        return Meaning(vectors, vectors.embedder.embed_query(query))
    except EmbedderUnavailable:
        return Meaning()


def keyword_scores(runtime: Runtime, query: str, visible: Mask) -> Scores:
    """BM25, with the statistics of the visible passages alone."""
    index = runtime.shared(Keywords).current()
    scores = np.zeros(len(visible), np.float32)
    count = np.count_nonzero(visible)
    usual_length = max(float(index.lengths[visible].mean()), 1.0) if count else 1.0
    for term in set(query_terms(query)):
        passages, repeats = index.postings(term)
        passages, repeats = passages[visible[passages]], repeats[visible[passages]]
        rarity = np.log(1 + (count - len(passages) + 0.5) / (len(passages) + 0.5))
        saturation = repeats + K1 * (1 - B + B * index.lengths[passages] / usual_length)
        scores[passages] += rarity * repeats * (K1 + 1) / saturation
    return scores


def vector_scores(meaning: Meaning, visible: Mask, keywords: Scores) -> Scores:
    """Cosines of the nearest passages, and of the best keyword matches."""
    scores = np.zeros(len(visible), np.float32)
    if meaning.vectors is not None and meaning.query is not None:
        nearest, cosines = meaning.vectors.index.nearest(meaning.query, visible, CANDIDATES)
        scores[nearest] = cosines
        matched = np.flatnonzero(keywords)
        matched = matched[np.argsort(-keywords[matched])[:CANDIDATES]]
        scores[matched] = np.nan_to_num(meaning.vectors.index.similarity(meaning.query, matched))
    return scores
