"""Loading the configured embedding model in the background, and following a change of it."""

import threading
import time

from signet_mcp.embedding.download import download_model, is_downloaded
from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.load import load_embedder
from signet_mcp.embedding.settings import EmbeddingSettings
from signet_mcp.indexing.vectors import Vectors
from signet_mcp.runtime import Runtime

LOADING = "model_loading"
UNAVAILABLE = "model_unavailable"
DISABLED = "vectors_disabled"
PENDING = "vectors_pending"
DOWNLOAD_RETRY_SECONDS = 600.0


class Model:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._changed = threading.Condition()
        # The settings that `_vectors` and `failure` are the outcome of.
        self._settled: EmbeddingSettings | None = None
        self._vectors: Vectors | None = None
        self._downloaded_at = float("-inf")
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
        if settings == self._settled and self.failure is None:
            return
        if settings != self._settled:
            self.unload()
        try:
            self._download(settings)
            embedder = load_embedder(settings)
        except EmbedderUnavailable as error:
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
