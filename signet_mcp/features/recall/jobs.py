"""The jobs that keep the indexes current and saved."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.core.visibility import live_passages
from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.features.recall.indexes import (
    DISABLED,
    LOADING,
    PENDING,
    UNAVAILABLE,
    Keywords,
    Model,
    Vectors,
)
from signet_store.store import Store

# While the leader lives, indexes are saved this often; a kill costs only a replay of the tail.
SAVE_SECONDS = 60


def _load_model(runtime: Runtime, model: Model) -> bool:
    model.load()
    return False


def _index_keywords(runtime: Runtime, keywords: Keywords) -> bool:
    return keywords.catch_up()


def _embed(runtime: Runtime, model: Model) -> bool:
    vectors = model.vectors
    if vectors is None:
        return False
    if vectors.catch_up():
        return True
    with runtime.store.lock:
        passages = _next_to_embed(runtime.store, vectors)
    try:
        if len(passages):
            vectors.embed(passages)
    except EmbedderUnavailable:
        return False  # `status` shows it, and the model's job wakes this one when it has passed.
    if vectors.index.extend_graph() or len(passages):
        return True
    if vectors.index.has_unsaved_graph:  # Minutes of work, which an exit may not wait to save.
        runtime.wake("index_saving")
    return False


def _next_to_embed(store: Store, vectors: Vectors) -> np.ndarray:
    """Newest first, and explicit saves ahead of a transcript backlog."""
    pending = np.flatnonzero(vectors.missing() & live_passages(store.catalog))
    saved = store.catalog.where("kind", "memory")[store.catalog.passages["evidence"][pending]]
    return (pending[saved] if saved.any() else pending)[-vectors.slice_size :]


def _save(runtime: Runtime, model: Model, keywords: Keywords) -> bool:
    keywords.save_if_due()
    if vectors := model.vectors:
        vectors.save_if_due(in_backlog=_has_backlog(runtime.store, vectors))
    return False


def _has_backlog(store: Store, vectors: Vectors) -> bool:
    with store.lock:
        return len(_next_to_embed(store, vectors)) == vectors.slice_size


@contextmanager
def _following(runtime: Runtime, keywords: Keywords, model: Model) -> Iterator[None]:
    runtime.store.evidence.on_added.append(lambda _: runtime.wake("embedding"))
    yield
    _save(runtime, model, keywords)


def _report(call: Call, status: Status, model: Model) -> None:
    pending = live_passages(call.store.catalog)
    if vectors := model.vectors:
        status.pending["embedding"] = int(np.count_nonzero(pending & vectors.missing()))
        if refused := int(np.count_nonzero(pending[vectors.refused])):
            status.counts["refused_by_embedder"] = refused
        if vectors.index.wants_hnswlib:
            status.counts["vectors_without_graph"] = len(vectors.index)
        vectors.check()
        if vectors.failure:
            status.degrade(UNAVAILABLE, f"Search is by keyword only. {vectors.failure}")
        elif status.pending["embedding"]:
            status.degrade(PENDING, "Some text is found by keyword only until it is embedded.")
        return
    pending[call.store.embeddings.passages()] = False
    code = model.absence()
    status.pending["embedding"] = 0 if code == DISABLED else int(np.count_nonzero(pending))
    causes = {
        DISABLED: "embedding.provider is none. To search by meaning too, run "
        "`signet config set embedding.provider onnx`, then `signet setup`.",
        LOADING: "The embedding model is loading.",
        UNAVAILABLE: model.failure,
    }
    status.degrade(code, f"Search is by keyword only. {causes[code]}")


INDEXING = Feature(
    jobs=[
        Job("model", _load_model, interval=5, yields=False, mutates=False),
        Job("keywords", _index_keywords, 60, mutates=False),
        Job("embedding", _embed, interval=60, mutates=False),
        Job("index_saving", _save, interval=SAVE_SECONDS, mutates=False),
    ],
    services=[_following],
    report=_report,
)
