"""A model behind an OpenAI-compatible `/v1/embeddings`: Ollama, llama.cpp, OpenAI."""

import os
import socket
import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import httpx2
import numpy as np

from signet_mcp.embedding.embedder import (
    EmbedderUnavailable,
    TextRefused,
    Vectors,
    encodable,
    first_line,
    model_id,
    unit_rows,
)
from signet_mcp.endpoints import LOOPBACK_HOSTS, endpoint_url, retry_after
from signet_mcp.settings import EmbeddingSettings
from signet_sync.paths import expanded

BATCH = 64
QUERY_SECONDS = 5.0
BATCH_SECONDS = 120.0  # A local server may have to load its model first.
QUERY_CHARACTERS = 2000  # Most endpoints refuse long input instead of cutting it.
CONNECT_SECONDS = 0.2
SHORTEST_CUT = 32  # A text that is refused even at this length is not refused for its length.
PROBE = "dimension"
# Servers refuse a long text or a large batch with any of these; llama.cpp does with 500.
MAYBE_REFUSAL = (400, 403, 413, 422, 424, 451, 500)
KEY_ADVICE = "Check embedding.api_key_env or embedding.api_key_file."
SERVER_ADVICE = "Look in the server's log. Signet keeps trying."
USUAL_ADVICE = "Check embedding.url and embedding.model."
ADVICE = {
    401: KEY_ADVICE,
    402: "Check the account's credit.",
    403: KEY_ADVICE,
    429: "Check the account's quota. Signet keeps trying.",
}


class _MaybeRefused(EmbedderUnavailable):
    """A failure that may be the fault of what was sent, or of the server."""


class EndpointEmbedder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        if (url := endpoint_url(settings.url or "", "/embeddings")) is None:
            raise EmbedderUnavailable(
                "The openai provider needs an http or https address. "
                "Set embedding.url, for example to http://localhost:11434/v1 for Ollama."
            )
        self._url, self._is_local = url, url.host in LOOPBACK_HOSTS
        self._name = f"The embedding endpoint {url.copy_with(userinfo=b'', query=None)}"
        # A proxy named in the environment has no business with a server on this machine.
        self._client = httpx2.Client(headers=_authorization(settings), trust_env=not self._is_local)
        self._batch_size = BATCH
        self._retry_at, self._retry_cause = 0.0, ""
        self.model_id = model_id(
            settings.model, str(url), settings.query_prefix, settings.passage_prefix
        )
        self.dimension: int = self._request([PROBE], BATCH_SECONDS).shape[1]

    def embed_query(self, text: str) -> Vectors:
        query = self._settings.query_prefix + text[:QUERY_CHARACTERS]
        vector: Vectors = self._embed_dividing([query], QUERY_SECONDS)[0][0]
        if not vector.any():
            raise TextRefused(f"{self._name} refused the query. Word it differently.")
        return vector

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        rows, done = np.empty((len(texts), self.dimension), dtype=np.float32), 0
        while batch := texts[done : done + self._batch_size]:
            prefixed = [self._settings.passage_prefix + text for text in batch]
            rows[done : done + len(batch)], _ = self._embed_dividing(prefixed, BATCH_SECONDS)
            done += len(batch)
        return rows

    def check(self) -> None:
        """Only connects, and only on this machine: a request could be charged, or load a model."""
        if self._is_local:
            port = self._url.port or (443 if self._url.scheme == "https" else 80)
            try:
                socket.create_connection((self._url.host, port), CONNECT_SECONDS).close()
            except TimeoutError:
                pass  # It is there, but busy.
            except OSError as error:
                raise EmbedderUnavailable(self._no_answer(error)) from error

    def _embed_dividing(self, texts: list[str], seconds: float) -> tuple[Vectors, bool]:
        """Halve a refused batch. Also returns whether a text was refused even when sent alone."""
        try:
            return self._embed(texts, seconds), False
        except _MaybeRefused:
            self._embed([PROBE], seconds)  # If this fails too, the server is at fault.
        if len(texts) == 1:
            return self._embed_shortening(texts[0], seconds), True
        half = (len(texts) + 1) // 2
        parts = [self._embed_dividing(part, seconds) for part in (texts[:half], texts[half:])]
        if not (has_refused_text := any(refused for _, refused in parts)):
            self._batch_size = min(self._batch_size, half)
        return np.concatenate([rows for rows, _ in parts]), has_refused_text

    def _embed_shortening(self, text: str, seconds: float) -> Vectors:
        """The whole text again, in case the failure has passed, then less and less of its start."""
        while True:
            try:
                return self._embed([text], seconds)
            except _MaybeRefused:
                if len(text) <= SHORTEST_CUT:
                    self._embed([PROBE], seconds)
                    return np.zeros((1, self.dimension), dtype=np.float32)
                text = text[: len(text) // 2]

    def _embed(self, texts: list[str], seconds: float) -> Vectors:
        rows = self._request(texts, seconds)
        if rows.shape[1] != self.dimension:
            raise EmbedderUnavailable(
                f"{self._name} changed from {self.dimension} to {rows.shape[1]} dimensions. "
                "Set embedding.model to the model that it now serves."
            )
        return rows

    def _request(self, texts: list[str], seconds: float) -> Vectors:
        if (wait := self._retry_at - time.time()) > 0:
            raise EmbedderUnavailable(self._retry_cause, wait)
        # OpenAI refuses an empty string.
        body = {"model": self._settings.model, "input": [encodable(text) or " " for text in texts]}
        try:
            response = self._client.post(self._url, json=body, timeout=seconds)
        except (httpx2.RemoteProtocolError, httpx2.ReadError, httpx2.WriteError) as error:
            raise _MaybeRefused(self._no_answer(error)) from error
        except httpx2.HTTPError as error:
            raise EmbedderUnavailable(self._no_answer(error)) from error
        if not response.is_success:
            raise self._failure(response)
        try:
            return unit_rows(self._rows(response, len(texts)), self._name)
        except EmbedderUnavailable as error:
            raise _MaybeRefused(str(error)) from error

    def _no_answer(self, error: Exception) -> str:
        return (
            f"{self._name} did not answer ({first_line(error)}). Start it, or check embedding.url."
        )

    def _failure(self, response: httpx2.Response) -> EmbedderUnavailable:
        """The body is left out: it may quote the key or the text."""
        status = response.status_code
        answered = f"{self._name} answered {status}."
        if wait := retry_after(response):
            until = (datetime.now(UTC) + timedelta(seconds=wait)).astimezone()
            self._retry_cause = f"{answered} Signet waits until {until:%F %T}, as it was asked to."
            self._retry_at = until.timestamp()
            return EmbedderUnavailable(self._retry_cause, wait)
        advice = ADVICE.get(status, SERVER_ADVICE if status >= 500 else USUAL_ADVICE)
        kind = _MaybeRefused if status in MAYBE_REFUSAL else EmbedderUnavailable
        return kind(f"{answered} {advice}")

    def _rows(self, response: httpx2.Response, count: int) -> Vectors:
        try:
            items = sorted(response.json()["data"], key=lambda item: item.get("index", 0))
            rows = np.array([item["embedding"] for item in items], dtype=np.float32)
        except (ValueError, KeyError, TypeError, AttributeError):
            rows = np.empty(0, dtype=np.float32)
        if rows.ndim != 2 or len(rows) != count:
            raise EmbedderUnavailable(
                f"{self._name} did not return one embedding per text. {USUAL_ADVICE}"
            )
        return rows


def _authorization(settings: EmbeddingSettings) -> dict[str, str]:
    if not (settings.api_key_env or settings.api_key_file):
        return {}
    key = os.environ.get(settings.api_key_env or "", "").strip()
    if not key and settings.api_key_file:
        key = expanded(settings.api_key_file).read_text("ascii", "replace").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise EmbedderUnavailable(
            f"{settings.api_key_file or settings.api_key_env} holds no usable key. Harnesses "
            "often hide variables: put the key alone in a file, and set embedding.api_key_file."
        )
    return {"Authorization": f"Bearer {key}"}
