"""The hnswlib graph that proposes near neighbours in a large index."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from signet_store.arrays import file_checksum
from signet_store.files import publishing

try:
    import hnswlib
except ImportError:  # An extra, since it needs a compiler.
    hnswlib = None

HAS_HNSWLIB = hnswlib is not None
LINKS = 16
BUILD_BREADTH = 128
FIRST_CAPACITY = 1 << 15


class VectorGraph:
    """Thread-safe: hnswlib lets no search overlap an insertion, so they take turns."""

    def __init__(self, index: "hnswlib.Index") -> None:
        self._index = index
        self._lock = threading.Lock()
        self._queue = threading.Lock()

    @classmethod
    def create(cls, dimension: int) -> "VectorGraph":
        index = hnswlib.Index(space="ip", dim=dimension)
        index.init_index(FIRST_CAPACITY, M=LINKS, ef_construction=BUILD_BREADTH)
        return cls(index)

    @classmethod
    def load(cls, path: Path, checksum: int, dimension: int) -> "VectorGraph | None":
        """hnswlib accepts a damaged file and crashes later, so it is only given a proven one."""
        index = hnswlib.Index(space="ip", dim=dimension)
        try:
            if file_checksum(path) != checksum:
                return None
            index.load_index(str(path))
        except (OSError, RuntimeError):
            return None
        return cls(index)

    def __len__(self) -> int:
        return int(self._index.get_current_count())

    def numbers(self) -> NDArray[np.int64]:
        with self._turn():
            return np.array(self._index.get_ids_list(), dtype=np.int64)

    def insert(self, number: int, vector: NDArray[np.float32]) -> None:
        with self._turn():
            if len(self) == self._index.get_max_elements():
                self._index.resize_index(2 * len(self))
            self._index.add_items(vector[np.newaxis], [number], num_threads=1)

    def neighbours(self, query: NDArray[np.float32], count: int) -> NDArray[np.int64]:
        """The `count` nearest, best first; or nothing, if the graph cannot reach that many."""
        with self._turn():
            try:
                labels, _ = self._index.knn_query(query, k=count, num_threads=1)
            except RuntimeError:
                return np.zeros(0, dtype=np.int64)
        return np.asarray(labels[0], dtype=np.int64)

    def save(self, path: Path) -> int:
        """Return the checksum that `load` will ask for."""
        with publishing(path) as draft:
            with self._turn():
                self._index.save_index(str(draft))
                expected = self._index.index_file_size()
            if draft.stat().st_size != expected:  # hnswlib reports no failed write.
                raise OSError(f"Could not write all of {path}. Free some disk space.")
            return file_checksum(draft)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """A waiting search holds the queue, so the builder cannot take the lock straight back."""
        with self._queue:
            self._lock.acquire()
        try:
            yield
        finally:
            self._lock.release()
