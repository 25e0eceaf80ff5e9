"""The keyword index, the embedding model and its vectors: caches kept in step with the store."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signet_mcp.core.runtime import Runtime
from signet_mcp.embedding.download import download_model, is_downloaded
from signet_mcp.embedding.embedder import Embedder, EmbedderUnavailable, TextRefused
from signet_mcp.embedding.load import load_embedder
from signet_mcp.language.terms import TERMS_VERSION, terms
from signet_mcp.settings import EmbeddingSettings
from signet_store.catalog import Mask
from signet_store.keyword_index import KeywordIndex
from signet_store.records import Entry
from signet_store.vector_index import VectorIndex

LOADING = "model_loading"
UNAVAILABLE = "model_unavailable"
DISABLED = "vectors_disabled"
PENDING = "vectors_pending"

KEYWORD_SLICE = 500
# The file is rewritten once this share of the index is missing from it.
UNSAVED_SHARE = 0.02
# While more keeps coming, a save would be out of date again within the minute.
UNSAVED_SHARE_OF_BACKLOG = 0.2
EMBEDDING_SLICE = 8
# A backlog's slices grow until they take this long, since each one costs a commit and a scan.
SLICE_SECONDS, LARGEST_SLICE = 0.15, 1024
LOADING_SLICE = 2048
# A longer tail is read from the store in the background, while what is held is searched.
SLICES_AT_START = 4
# How long a search waits for the slice that the background is embedding.
SLICE_WAIT_SECONDS = 0.2
DOWNLOAD_RETRY_SECONDS = 600.0


class Keywords:
    def __init__(self, runtime: Runtime) -> None:
        self._store = runtime.store
        self._path = runtime.workspace.index / "keywords.idx"
        self.reload()
        self._store.evidence.on_added.append(self._follow)

    def reload(self) -> None:
        """Start again from the file, or from nothing if it is damaged or not of this store."""
        self._identity = f"{self._store.meta.generation}/{TERMS_VERSION}"
        index = KeywordIndex.load(self._path, self._identity)
        if index is None or index.size > len(self._store.catalog.passages):
            self._path.unlink(missing_ok=True)
            index = KeywordIndex()
        self._index, self._saved = index, index.size

    def current(self) -> KeywordIndex:
        """The index, up to date. Hold the store's lock for as long as it is used."""
        while self.catch_up():
            pass
        return self._index

    def catch_up(self) -> bool:
        """Index a slice of the passages past the watermark. Returns whether more remain."""
        with self._store.lock:
            total = len(self._store.catalog.passages)
            if tail := range(self._index.size, min(self._index.size + KEYWORD_SLICE, total)):
                texts = self._store.evidence.passage_texts(list(tail))
                self._index.add([terms(text) for text in texts])
            return self._index.size < total

    def save_if_due(self) -> None:
        with self._store.lock:
            snapshot, identity = self._index.snapshot(), self._identity
        if snapshot.size - self._saved > snapshot.size * UNSAVED_SHARE:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            snapshot.save(self._path, identity)
            self._saved = snapshot.size

    def _follow(self, entries: Sequence[Entry]) -> None:
        if entries[0].passages[0].number != self._index.size:
            return  # Still behind: `catch_up` will come to these.
        documents = []
        for entry in entries:
            text = entry.evidence.indexed_text
            documents += [terms(text[passage.start : passage.stop]) for passage in entry.passages]
        self._index.add(documents)


class Vectors:
    def __init__(self, runtime: Runtime, embedder: Embedder) -> None:
        self.embedder = embedder
        self._store = store = runtime.store
        self._folder = runtime.workspace.index / "vectors"
        self._embedding = threading.Lock()
        self._retired = False
        self.slice_size = EMBEDDING_SLICE
        # Why the embedder's last request failed, if it did.
        self.failure: str | None = None
        # Passages that the embedder would not take. The next leader offers them again.
        self.refused: list[int] = []
        self._identity = store.embeddings.adopt(embedder.model_id)
        self._stored = store.embeddings.watermark
        self.index = self._load_index()
        self._saved = self.index.watermark
        self._embedded = np.zeros(0, np.bool_)
        self._note_embedded(self.index.numbers())
        for _ in range(SLICES_AT_START):
            self.catch_up()

    def catch_up(self) -> bool:
        """Read a slice of the stored vectors that the index lacks. Returns whether any were."""
        with self._store.lock:
            start = self.index.watermark
            if start >= self._stored or self._retired:
                return False
            stop = min(start + LOADING_SLICE, self._stored)
            batch = self._store.embeddings.between(start, stop)
            self.index.add(batch.passages, batch.vectors, stop)
            self._note_embedded(batch.passages)
            self._store.database.trim_cache()
            return True

    def missing(self) -> Mask:
        """The passages that wait for a vector. Hold the store's lock."""
        count = len(self._store.catalog.passages)
        if len(self._embedded) < count:
            self._embedded = np.pad(self._embedded, (0, count + 1024 - len(self._embedded)))
        return ~self._embedded[:count]

    def embed(self, passages: NDArray[np.intp]) -> None:
        """Embed those of `passages` that still need it, unless another thread is taking long."""
        if self.index.watermark < self._stored:
            return  # The store may have them already.
        if not self._embedding.acquire(timeout=SLICE_WAIT_SECONDS):
            return
        try:
            with self._store.lock:
                numbers = passages[self.missing()[passages]].tolist()
                texts = self._store.evidence.passage_texts(numbers) if numbers else []
            if texts:
                self._keep(numbers, self._timed_vectors(texts))
        finally:
            self._embedding.release()

    @contextmanager
    def recording_failure(self) -> Iterator[None]:
        """Around a request to the embedder, so that `status` knows how the last one went."""
        try:
            yield
        except TextRefused:
            raise
        except EmbedderUnavailable as error:
            self.failure, self.slice_size = str(error), EMBEDDING_SLICE
            raise
        self.failure = None

    def check(self) -> None:
        try:
            self.embedder.check()
        except EmbedderUnavailable as error:
            self.failure = str(error)

    def retire(self) -> None:
        """From now on, a slice that is still in the model is thrown away."""
        with self._store.lock:
            self._retired = True

    def save_if_due(self, *, in_backlog: bool) -> None:
        watermark = self.index.watermark
        share = UNSAVED_SHARE_OF_BACKLOG if in_backlog else UNSAVED_SHARE
        is_due = watermark - self._saved > watermark * share or self.index.has_unsaved_graph
        if is_due and not self._retired:
            self._folder.parent.mkdir(mode=0o700, exist_ok=True)
            self.index.save(self._folder, self._identity)
            self._saved = watermark

    def _timed_vectors(self, texts: list[str]) -> NDArray[np.float32]:
        start = time.perf_counter()
        with self.recording_failure():
            vectors = self.embedder.embed_passages(texts)
        fitting = int(len(texts) * SLICE_SECONDS / (time.perf_counter() - start))
        self.slice_size = max(EMBEDDING_SLICE, min(fitting, 2 * len(texts), LARGEST_SLICE))
        return vectors

    def _keep(self, numbers: list[int], vectors: NDArray[np.float32]) -> None:
        is_embedded = vectors.any(axis=1)
        kept, vectors = np.compress(is_embedded, numbers).tolist(), vectors[is_embedded]
        with self._store.lock:
            if self._retired:
                return
            if kept:
                position = self.index.watermark
                self._store.embeddings.add(kept, vectors, position)
                self.index.add(kept, vectors, position + len(kept))
            self.refused += np.compress(~is_embedded, numbers).tolist()
            self._note_embedded(np.array(numbers))

    def _note_embedded(self, passages: NDArray[np.integer[Any]]) -> None:
        with self._store.lock:
            self.missing()
            self._embedded[passages] = True

    def _load_index(self) -> VectorIndex:
        index = VectorIndex.load(self._folder, self._identity, self.embedder.dimension)
        if index is not None and index.watermark > self._stored:
            # An older copy of the store was put back. As it grows, the file must not match again.
            self._identity, index = self._store.embeddings.rename_set(), None
        return VectorIndex(self.embedder.dimension) if index is None else index


class Model:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed = threading.Condition()
        # The settings that `_vectors` and `failure` are the outcome of.
        self._settled: EmbeddingSettings | None = None
        self._vectors: Vectors | None = None
        self._downloaded_at = float("-inf")
        self._retry_at = 0.0
        self.failure: str | None = None

    @property
    def vectors(self) -> Vectors | None:
        return self._vectors if self._is_settled() else None

    def wait(self, seconds: float) -> Vectors | None:
        """The vectors, giving a model that is still loading a little time."""
        if not self._is_settled():
            self._runtime.wake("model")
            with self._changed:
                self._changed.wait_for(self._is_settled, seconds)
        return self.vectors

    def absence(self) -> str:
        """Why there are no vectors, as a `degraded` code."""
        if self._runtime.settings.embedding.provider == "none":
            return DISABLED
        return UNAVAILABLE if self._is_settled() and self.failure else LOADING

    def load(self) -> None:
        settings = self._runtime.settings.embedding
        if settings != self._settled:
            self.unload()
        elif self.failure is None:
            self._retry_embedder()
            return
        elif time.time() < self._retry_at:
            return
        try:
            self._download(settings)
            embedder = load_embedder(settings)
        except EmbedderUnavailable as error:
            self._retry_at = time.time() + error.retry_seconds
            self._settle(settings, None, str(error))
        else:
            self._settle(settings, Vectors(self._runtime, embedder) if embedder else None, None)
            self._runtime.wake("embedding")
            self._runtime.wake("heap")

    def unload(self) -> None:
        if self._vectors:
            self._vectors.retire()
        self._downloaded_at = float("-inf")
        self._settle(None, None, None)

    def _retry_embedder(self) -> None:
        """Notice that a failed endpoint is back, even if nothing is saved or searched for."""
        if (vectors := self._vectors) and vectors.failure:
            with suppress(EmbedderUnavailable):
                with vectors.recording_failure():
                    vectors.embedder.embed_query("dimension")
                self._runtime.wake("embedding")

    def _download(self, settings: EmbeddingSettings) -> None:
        if is_downloaded(settings):
            return
        if time.monotonic() - self._downloaded_at < DOWNLOAD_RETRY_SECONDS and self.failure:
            raise EmbedderUnavailable(self.failure)
        self._downloaded_at = time.monotonic()
        # No search should wait for a download.
        self._settle(settings, None, f"{settings.model} is being downloaded; no action is needed.")
        download_model(settings, progress=False)

    def _is_settled(self) -> bool:
        return self._settled == self._runtime.settings.embedding

    def _settle(
        self, settings: EmbeddingSettings | None, vectors: Vectors | None, failure: str | None
    ) -> None:
        with self._changed:
            self._settled, self._vectors, self.failure = settings, vectors, failure
            self._changed.notify_all()
