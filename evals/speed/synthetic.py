"""Vectors for a million rows, which the real model would take over an hour to embed.

Each longer word has a random point in a small space, and a text's vector is their sum, turned
into 384 dimensions. So texts that share words lie close together, as they do for a real model.
"""

import zlib
from contextlib import AbstractContextManager

import numpy as np

from signet_mcp.settings import EmbeddingSettings
from tests.support.embedding_server import embedding_server

DIMENSION = 384
FREEDOM = 32
PORT = 8384  # Free, since the benchmark has a network of its own. A new port would re-embed.
SETTINGS = EmbeddingSettings(provider="openai", model="synthetic", url=f"http://127.0.0.1:{PORT}")

_random = np.random.default_rng(0)
WORD_POINTS = _random.normal(size=(1 << 16, FREEDOM))
PROJECTION = _random.normal(size=(DIMENSION, FREEDOM))


def synthetic_vector(text: str, dimension: int) -> list[int]:
    words = [word for word in text.lower().split() if len(word) > 3]
    points = [zlib.crc32(part.encode()) % len(WORD_POINTS) for part in (text, *words)]
    vector = np.vecdot(PROJECTION[:dimension], WORD_POINTS[points].sum(axis=0))
    return (10 * vector).astype(int).tolist()  # Integers are much quicker to send as JSON.


def synthetic_endpoint() -> AbstractContextManager:
    return embedding_server(DIMENSION, synthetic_vector, PORT)
