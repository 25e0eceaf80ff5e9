"""A model behind an OpenAI-compatible `/v1/embeddings`: Ollama, llama.cpp, OpenAI."""

import os
from collections.abc import Sequence
from pathlib import Path

import httpx2
import numpy as np

from signet_mcp.embedding.embedder import (
    EmbedderUnavailable,
    Vectors,
    encodable,
    first_line,
    model_id,
    unit_rows,
)
from signet_mcp.settings import EmbeddingSettings

BATCH = 64
QUERY_SECONDS = 5.0
BATCH_SECONDS = 120.0  # A local server may have to load its model first.
QUERY_CHARACTERS = 2000  # Most endpoints refuse long input instead of cutting it.
THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
ADVICE = {
    401: "Check embedding.api_key_env or embedding.api_key_file.",
    403: "Check embedding.api_key_env or embedding.api_key_file.",
    429: "Check the account's quota, or try again later.",
}
USUAL_ADVICE = "Check embedding.url and embedding.model."


class EndpointEmbedder:
    def __init__(self, settings: EmbeddingSettings) -> None:
        self._settings = settings
        self._url = _embeddings_url(settings.url)
        self._name = f"The embedding endpoint {self._url.copy_with(userinfo=b'', query=None)}"
        # A proxy named in the environment has no business with a server on this machine.
        local = self._url.host in THIS_MACHINE
        self._client = httpx2.Client(headers=_authorization(settings), trust_env=not local)
        self.model_id = model_id(
            settings.model, str(self._url), settings.query_prefix, settings.passage_prefix
        )
        self.dimension: int = self._request(["dimension"], BATCH_SECONDS).shape[1]

    def embed_query(self, text: str) -> Vectors:
        query = self._settings.query_prefix + text[:QUERY_CHARACTERS]
        vector: Vectors = self._embed([query], QUERY_SECONDS)[0]
        return vector

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        rows = np.empty((len(texts), self.dimension), dtype=np.float32)
        for start in range(0, len(texts), BATCH):
            batch = [self._settings.passage_prefix + text for text in texts[start : start + BATCH]]
            rows[start : start + BATCH] = self._embed(batch, BATCH_SECONDS)
        return rows

    def _embed(self, texts: list[str], seconds: float) -> Vectors:
        rows = self._request(texts, seconds)
        if rows.shape[1] != self.dimension:
            raise EmbedderUnavailable(
                f"{self._name} changed from {self.dimension} to {rows.shape[1]} dimensions. "
                "Set embedding.model to the model that it now serves."
            )
        return rows

    def _request(self, texts: list[str], seconds: float) -> Vectors:
        # OpenAI refuses an empty string.
        body = {"model": self._settings.model, "input": [encodable(text) or " " for text in texts]}
        try:
            response = self._client.post(self._url, json=body, timeout=seconds)
        except httpx2.HTTPError as error:
            raise EmbedderUnavailable(
                f"{self._name} did not answer ({first_line(error)}). "
                "Start it, or check embedding.url."
            ) from error
        if not response.is_success:
            # The body is left out: it may quote the key or the text.
            advice = ADVICE.get(response.status_code, USUAL_ADVICE)
            raise EmbedderUnavailable(f"{self._name} answered {response.status_code}. {advice}")
        return unit_rows(self._rows(response, len(texts)), self._name)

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


def _embeddings_url(base: str | None) -> httpx2.URL:
    """Accept a bare server, its `/v1`, or the whole address."""
    try:
        url = httpx2.URL(base or "")
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise EmbedderUnavailable(
            "The openai provider needs an http or https address. "
            "Set embedding.url, for example to http://localhost:11434/v1 for Ollama."
        )
    path = url.path.rstrip("/").removesuffix("/embeddings") or "/v1"
    return url.copy_with(path=f"{path}/embeddings")


def _authorization(settings: EmbeddingSettings) -> dict[str, str]:
    if not (settings.api_key_env or settings.api_key_file):
        return {}
    key = os.environ.get(settings.api_key_env or "", "").strip()
    if not key and settings.api_key_file:
        key = Path(settings.api_key_file).expanduser().read_text("ascii", "replace").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise EmbedderUnavailable(
            f"{settings.api_key_file or settings.api_key_env} holds no usable key. Harnesses "
            "often hide variables: put the key alone in a file, and set embedding.api_key_file."
        )
    return {"Authorization": f"Bearer {key}"}
