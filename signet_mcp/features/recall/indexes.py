"""One model's vectors: embedding the passages that lack one, and the index over them."""

import threading
import time

import numpy as np
from numpy.typing import NDArray

from signet_mcp.embedding.embedder import Embedder
from signet_mcp.indexing.keywords import UNSAVED_SHARE
from signet_mcp.runtime import Runtime
from signet_store.catalog import Mask
from signet_store.vector_index import VectorIndex

EMBEDDING_SLICE = 8
# A backlog's slices grow until they take this long, since each one costs a commit and a scan.
SLICE_SECONDS, LARGEST_SLICE = 0.15, 1024
LOADING_SLICE = 2000
# How long a search waits for the slice that the background is embedding.
TURN_SECONDS = 0.2


class Vectors:
    def __init__(self, runtime: Runtime, embedder: Embedder) -> None:
        self.embedder = embedder
        self._store = store = runtime.store
        self._folder = runtime.workspace.index / "vectors"
        self._embedding = threading.Lock()
        self._retired = False
        self.slice_size = EMBEDDING_SLICE
        self._identity = store.embeddings.adopt(embedder.model_id)
        self.index = self._load_index()
        self._saved = self.index.watermark
        while batch := store.embeddings.since(self.index.watermark, LOADING_SLICE):
            self.index.add(batch.passages, batch.vectors, batch.watermark)
        self._embedded = np.zeros(0, np.bool_)
        with store.lock:
            self.missing()
            self._embedded[store.embeddings.passages()] = True

    def missing(self) -> Mask:
        """The passages with no vector. Hold the store's lock."""
        count = len(self._store.catalog.passages)
        if len(self._embedded) < count:
            self._embedded = np.pad(self._embedded, (0, count + 1024 - len(self._embedded)))
        return ~self._embedded[:count]

    def embed(self, passages: NDArray[np.intp]) -> None:
        """Embed those of `passages` that still need it, unless another thread is taking long."""
        if not self._embedding.acquire(timeout=TURN_SECONDS):
            return
        try:
            with self._store.lock:
                numbers = passages[self.missing()[passages]].tolist()
                texts = self._store.evidence.passage_texts(numbers) if numbers else []
            if texts:
                self._keep(numbers, self._timed_vectors(texts))
        finally:
            self._embedding.release()

    def retire(self) -> None:
        """From now on, a slice that is still in the model is thrown away."""
        with self._store.lock:
            self._retired = True

    def save_if_due(self) -> None:
        watermark = self.index.watermark
        is_due = watermark - self._saved > watermark * UNSAVED_SHARE or self.index.has_unsaved_graph
        if is_due and not self._retired:
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            self.index.save(self._folder, self._identity)
            self._saved = watermark

    def _timed_vectors(self, texts: list[str]) -> NDArray[np.float32]:
        start = time.perf_counter()
        vectors = self.embedder.embed_passages(texts)
        fitting = int(len(texts) * SLICE_SECONDS / (time.perf_counter() - start))
        self.slice_size = max(EMBEDDING_SLICE, min(fitting, 2 * len(texts), LARGEST_SLICE))
        return vectors

    def _keep(self, numbers: list[int], vectors: NDArray[np.float32]) -> None:
        with self._store.lock:
            if not self._retired:
                position = self.index.watermark
                self._store.embeddings.add(numbers, vectors, position)
                self.index.add(numbers, vectors, position + len(numbers))
                self._embedded[numbers] = True

    def _load_index(self) -> VectorIndex:
        index = VectorIndex.load(self._folder, self._identity, self.embedder.dimension)
        if index is not None and index.watermark > self._store.embeddings.watermark:
            # An older copy of the store was put back. As it grows, the file must not match again.
            self._identity, index = self._store.embeddings.rename_set(), None
        return VectorIndex(self.embedder.dimension) if index is None else index
