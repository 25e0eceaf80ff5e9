"""The vector arm: how near in meaning a passage is to the query, on one scale for every model."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import live_passages
from signet_mcp.embedding.embedder import Embedder, EmbedderUnavailable
from signet_mcp.embedding.embedder import Vectors as Matrix
from signet_mcp.features.recall.corpus import Numbers, Scores
from signet_mcp.features.recall.indexes import EMBEDDING_SLICE, PENDING, UNAVAILABLE, Model, Vectors
from signet_mcp.language.passages import split_passages
from signet_store.catalog import Mask

ENDING_SHARE = 0.5
# Some models give unrelated texts a cosine near 0, and others near 0.7. These find out which.
UNRELATED = (
    "The build fails on the second step.",
    "Whales migrate south in winter.",
    "She paid the rent on Monday.",
    "Add salt and simmer gently.",
)


@dataclass(frozen=True)
class SemanticQuery:
    """A query's vector and the index to search with it, or why there is none."""

    vectors: Vectors | None = None
    query: Matrix | None = None
    baseline: float = 0.0
    absence: str = UNAVAILABLE

    def degraded(self, visible: Mask) -> list[str]:
        if self.vectors is None:
            return [self.absence]
        return [PENDING] if (self.vectors.missing() & visible).any() else []

    def nearest(self, among: Mask, count: int) -> Numbers:
        if self.vectors is None or self.query is None:
            return np.zeros(0, np.int64)
        return self.vectors.index.nearest(self.query, among, count)[0]

    def likeness(self, passages: Numbers) -> Scores:
        """To the query: 0 for unrelated, 1 for the same, NaN for a passage with no vector."""
        if self.vectors is None or self.query is None:
            return np.full(len(passages), np.nan)
        return self._scaled(self.vectors.index.similarity(self.query, passages))

    def mutual_likeness(self, passages: Numbers) -> Scores:
        """Of each passage to each other one."""
        if self.vectors is None:
            return np.full((len(passages), len(passages)), np.nan)
        rows = self.vectors.index.vectors(passages)
        return self._scaled(np.vecdot(rows[:, None], rows))

    def _scaled(self, cosines: Scores) -> Scores:
        return (cosines - self.baseline) / (1 - self.baseline)


class Baselines:
    """The cosine that each model gives to texts with nothing in common."""

    def __init__(self) -> None:
        self._by_model: dict[str, float] = {}

    def of(self, embedder: Embedder) -> float:
        if embedder.model_id not in self._by_model:
            rows = embedder.embed_passages(UNRELATED)
            cosines = np.vecdot(rows[:, None], rows)[np.triu_indices(len(rows), 1)]
            self._by_model[embedder.model_id] = float(np.clip(cosines.mean(), 0, 0.9))
        return self._by_model[embedder.model_id]


def semantic_query(
    runtime: Runtime, model: Model, baselines: Baselines, query: str, patience_seconds: float
) -> SemanticQuery:
    """Slow, so it runs outside the store's lock."""
    vectors = model.wait(patience_seconds)
    if vectors is None:
        return SemanticQuery(absence=model.absence())
    try:
        with vectors.recording_failure():
            vector, baseline = _embed(vectors.embedder, query), baselines.of(vectors.embedder)
    except EmbedderUnavailable:
        return SemanticQuery()
    with runtime.store.lock:
        pending = np.flatnonzero(vectors.missing() & live_passages(runtime.store.catalog))
    # What was saved a moment ago should be found by meaning too. If that fails, the rest still is.
    if 0 < len(pending) <= EMBEDDING_SLICE:
        with suppress(EmbedderUnavailable):
            vectors.embed(pending)
    return SemanticQuery(vectors, vector, baseline)


def _embed(embedder: Embedder, query: str) -> Matrix:
    """A model reads only the start of a long query, and a stack trace keeps its point for last."""
    vector, spans = embedder.embed_query(query), split_passages(query)
    if len(spans) > 2:
        vector = vector + ENDING_SHARE * embedder.embed_query(query[spans[-1][0] :])
        vector /= np.linalg.norm(vector)
    return vector
