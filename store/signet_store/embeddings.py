"""Each passage's vector. Kept here so that a lost index costs a reload, not the model's time."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray

from signet_store.database import Database
from signet_store.meta import Meta


@dataclass(frozen=True)
class VectorBatch:
    passages: NDArray[np.int32]
    vectors: NDArray[np.float32]  # End to end.


class Embeddings:
    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self._meta = meta

    def adopt(self, model_id: str) -> str:
        """Drop any other model's vectors, and return a name for the set that remains."""
        with self._database.transaction():
            if self._meta.get("embedding_model") != model_id:
                self._database.execute("DELETE FROM embeddings")
                self._meta.set("embedding_model", model_id)
                self.rename_set()
            return self._set_name()

    def rename_set(self) -> str:
        """Disown every index that was saved under the present name."""
        self._meta.set("embedding_set", uuid4().hex)
        return self._set_name()

    @property
    def watermark(self) -> int:
        return int(self._database.value("SELECT coalesce(max(position) + 1, 0) FROM embeddings"))

    def add(self, passages: Sequence[int], vectors: NDArray[np.float32], position: int) -> None:
        rows = [
            {"position": position + offset, "passage": int(passage), "vector": vector.tobytes()}
            for offset, (passage, vector) in enumerate(zip(passages, vectors, strict=True))
        ]
        self._database.insert("embeddings", rows)

    def between(self, start: int, stop: int) -> VectorBatch:
        """The vectors at these positions. Those of purged passages have left gaps."""
        rows = self._database.rows(
            "SELECT passage, vector FROM embeddings WHERE position >= ? AND position < ?",
            start,
            stop,
        )
        vectors = np.frombuffer(b"".join(blob for _, blob in rows), np.float32)
        return VectorBatch(np.array([passage for passage, _ in rows], np.int32), vectors)

    def passages(self) -> NDArray[np.int32]:
        return self._database.arrays("SELECT passage FROM embeddings")["passage"]

    def _set_name(self) -> str:
        return f"{self._meta.generation}/{self._meta.get('embedding_set')}"
