"""The default model, run by Signet itself or served from a cache that lasts between runs."""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

import numpy as np

from signet_mcp.embedding.download import download_model
from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.embedding.onnx import OnnxEmbedder
from signet_mcp.settings import EmbeddingSettings


@contextmanager
def default_model(cache: Path | None) -> Iterator[dict[str, Any]]:
    """Yield the `[embedding]` settings for a workspace."""
    settings = EmbeddingSettings(cache_dir=str(hub_cache(EmbeddingSettings())))
    download_model(settings, progress=False)
    if cache is None:
        yield {"cache_dir": settings.cache_dir}
        return
    cache.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(cache, timeout=60, check_same_thread=False)
    with closing(database), CachingEndpoint(database, OnnxEmbedder(settings)) as endpoint:
        threading.Thread(target=endpoint.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield {"provider": "openai", "url": f"http://127.0.0.1:{endpoint.server_port}/v1"}
        finally:
            endpoint.shutdown()


class CachingEndpoint(HTTPServer):
    """Speaks OpenAI's `/v1/embeddings` on loopback, with Signet's own embedder behind it."""

    def __init__(self, database: sqlite3.Connection, embedder: OnnxEmbedder) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self._database, self._embedder = database, embedder
        database.execute("CREATE TABLE IF NOT EXISTS vectors(digest BLOB PRIMARY KEY, vector BLOB)")

    def vector(self, text: str) -> list[float]:
        digest = hashlib.sha256(text.strip().encode()).digest()
        query = "SELECT vector FROM vectors WHERE digest = ?"
        if known := self._database.execute(query, [digest]).fetchone():
            return np.frombuffer(known[0], np.float32).tolist()
        vector = self._embedder.embed_query(text)
        with self._database:
            insert = "INSERT OR IGNORE INTO vectors VALUES (?, ?)"
            self._database.execute(insert, [digest, vector.tobytes()])
        return vector.tolist()


class _Handler(BaseHTTPRequestHandler):
    server: CachingEndpoint

    def do_POST(self) -> None:
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        data = [{"index": n, "embedding": self.server.vector(text)} for n, text in enumerate(texts)]
        body = json.dumps({"data": data}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments: Any) -> None:
        pass
