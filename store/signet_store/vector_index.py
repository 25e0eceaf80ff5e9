"""The passages nearest in meaning to a query. A rebuildable cache.

Small and narrow scopes are searched exactly. In large ones a graph proposes the candidates, and
whatever it does not hold yet is still searched exactly, so building it is never urgent.
Without hnswlib there is no graph, and one that was saved is left for when it is back.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from signet_store.arrays import load_arrays, save_arrays, with_room
from signet_store.hnsw import HAS_HNSWLIB, VectorGraph

Numbers = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

# Picking a row out costs about as much as reading this many in order.
GATHER_COST = 3
GATHERED_ROWS = 256  # Few enough to stay in the processor's cache.


@dataclass(frozen=True)
class VectorTable:
    """A row is written before it is marked as held, so readers need no lock."""

    rows: Floats
    held: Mask
    linked: Mask
    """The rows that are in the graph."""

    @classmethod
    def of(cls, rows: Floats, held: Mask) -> "VectorTable":
        return cls(rows, held, np.zeros(len(held), dtype=np.bool_))

    def with_room(self, size: int) -> "VectorTable":
        return VectorTable(
            with_room(self.rows, size), with_room(self.held, size), with_room(self.linked, size)
        )

    def cosines(self, query: Floats, numbers: Numbers) -> Floats:
        # vecdot stays on this thread. A matrix product would wake a BLAS pool, which then spins.
        cosines = np.empty(len(numbers), dtype=np.float32)
        if len(numbers) == 0:
            return cosines
        first, end = numbers.min(), numbers.max() + 1
        if len(numbers) * GATHER_COST >= end - first:
            return np.asarray(np.vecdot(self.rows[first:end], query)[numbers - first])
        for start in range(0, len(numbers), GATHERED_ROWS):
            block = slice(start, start + GATHERED_ROWS)
            cosines[block] = np.vecdot(self.rows.take(numbers[block], axis=0), query)
        return cosines

    def best(self, query: Floats, numbers: Numbers, k: int) -> tuple[Numbers, Floats]:
        cosines = self.cosines(query, numbers)
        if len(numbers) > k:
            top = np.argpartition(-cosines, k)[:k]
            numbers, cosines = numbers[top], cosines[top]
        order = np.lexsort((numbers, -cosines))
        return numbers[order], cosines[order]


FORMAT = "vectors 1"
VECTORS_FILE = "vectors.bin"
GRAPH_FILE = "vectors.hnsw"

GRAPH_FROM = 20_000  # Below this, exact search takes about a millisecond.
SLICE = 128
SEARCH_BREADTH = 300
# One more step of breadth in the graph costs about as much as this many exact comparisons.
STEP_COST = 60
RESAVE_GROWTH = 1.05

PassageNumbers = Sequence[int] | NDArray[np.integer[Any]]


class SavedGraph(NamedTuple):
    path: Path
    checksum: int
    size: int


class VectorIndex:
    """Thread-safe. Vectors and queries have unit length."""

    def __init__(self, dimension: int) -> None:
        self.dimension = dimension
        self.watermark = 0
        self._table = VectorTable.of(np.zeros((0, dimension), np.float32), np.zeros(0, np.bool_))
        self._graph: VectorGraph | None = None
        self._saved_graph: SavedGraph | None = None
        self._writing = threading.Lock()
        self._maintaining = threading.Lock()

    def __len__(self) -> int:
        return int(np.count_nonzero(self._table.held))

    @property
    def wants_hnswlib(self) -> bool:
        return len(self) >= GRAPH_FROM and not HAS_HNSWLIB

    @property
    def has_unsaved_graph(self) -> bool:
        """Its file is large, so a graph is due only once it is built and has outgrown the file."""
        built = len(self._graph or ())
        saved = self._saved_graph.size if self._saved_graph else 0
        return built > saved * RESAVE_GROWTH and len(self) - built <= SLICE

    def add(self, numbers: PassageNumbers, vectors: Floats, watermark: int) -> None:
        """Hold `vectors`, and note that the store has been read as far as `watermark`."""
        numbers = np.asarray(numbers, dtype=np.int64)
        with self._writing:
            table = self._table.with_room(int(numbers.max(initial=-1)) + 1)
            table.rows[numbers] = np.reshape(vectors, (len(numbers), self.dimension))
            table.held[numbers] = True
            table.linked[numbers] = False
            self._table, self.watermark = table, watermark

    def nearest(self, query: Floats, visible: Mask, k: int) -> tuple[Numbers, Floats]:
        """The `k` nearest of the visible passages, best first, with their cosines."""
        table, query = self._table, np.asarray(query, dtype=np.float32)
        size = min(len(visible), len(table.held))
        wanted = visible[:size] & table.held[:size]
        linked = wanted & table.linked[:size]
        proposed = self._propose(query, linked, k)
        if proposed is None:
            return table.best(query, np.flatnonzero(wanted), k)
        unlinked, _ = table.best(query, np.flatnonzero(wanted & ~linked), k)
        return table.best(query, np.concatenate([proposed, unlinked]), k)

    def similarity(self, query: Floats, numbers: PassageNumbers) -> Floats:
        """The cosine of each passage with the query; NaN for one that has no vector."""
        table, numbers = self._table, np.asarray(numbers, dtype=np.int64)
        known = _marked(table.held, numbers)
        cosines = np.full(len(numbers), np.nan, dtype=np.float32)
        cosines[known] = table.cosines(np.asarray(query, dtype=np.float32), numbers[known])
        return cosines

    def vectors(self, numbers: PassageNumbers) -> Floats:
        """A row for each passage; NaN for one that has no vector."""
        table, numbers = self._table, np.asarray(numbers, dtype=np.int64)
        known = _marked(table.held, numbers)
        rows = np.full((len(numbers), self.dimension), np.nan, dtype=np.float32)
        rows[known] = table.rows[numbers[known]]
        return rows

    def extend_graph(self) -> bool:
        """Do a short slice of graph building. Return False if there was none left to do."""
        with self._maintaining:
            table = self._table
            if len(self) < GRAPH_FROM or not HAS_HNSWLIB:
                return False
            if self._graph is None:
                self._open_graph()
                return True
            numbers = np.flatnonzero(table.held & ~table.linked)[:SLICE]
            for number in numbers:
                self._graph.insert(int(number), table.rows[number])
            self._mark_linked(numbers)
            return len(numbers) > 0

    def save(self, directory: Path, identity: str) -> None:
        with self._maintaining:
            with self._writing:
                table, watermark = self._table, self.watermark
                held = np.trim_zeros(table.held, "b").copy()
            graph = self._save_graph(directory / GRAPH_FILE)
            arrays = {
                "held": held,
                "rows": table.rows[: len(held)],
                "watermark": np.array([watermark]),
                "graph": np.array([graph.checksum, graph.size] if graph else [], dtype=np.int64),
            }
            save_arrays(directory / VECTORS_FILE, f"{FORMAT} {self.dimension} {identity}", arrays)

    @classmethod
    def load(cls, directory: Path, identity: str, dimension: int) -> "VectorIndex | None":
        """Return None if the vectors are missing, damaged, or were saved under another identity.

        The graph is left for `extend_graph` to load, or to build again if it is damaged.
        """
        arrays = load_arrays(directory / VECTORS_FILE, f"{FORMAT} {dimension} {identity}")
        if arrays is None:
            return None
        index = cls(dimension)
        index._table = VectorTable.of(arrays["rows"], arrays["held"])
        index.watermark = arrays["watermark"].item()
        if len(arrays["graph"]):
            index._saved_graph = SavedGraph(directory / GRAPH_FILE, *arrays["graph"].tolist())
        return index

    def _propose(self, query: Floats, wanted: Mask, k: int) -> Numbers | None:
        """The graph's candidates, or None where exact search is cheaper or safer.

        hnswlib's own filter calls into Python for every node. So we ask it for more, unfiltered,
        and trust the answer only if enough of the nearer half is wanted.
        """
        graph, count = self._graph, int(np.count_nonzero(wanted))
        if graph is None or count == 0:
            return None
        breadth = math.ceil(max(SEARCH_BREADTH, 3 * k * len(graph) / count))
        if min(len(wanted), count * GATHER_COST) < breadth * STEP_COST:
            return None
        found = graph.neighbours(query, breadth)
        kept = _marked(wanted, found)
        return found[kept][:k] if np.count_nonzero(kept[: breadth // 2]) >= k else None

    def _open_graph(self) -> None:
        saved = self._saved_graph
        graph = VectorGraph.load(saved.path, saved.checksum, self.dimension) if saved else None
        if graph is None:
            self._graph, self._saved_graph = VectorGraph.create(self.dimension), None
        else:
            self._graph = graph
            self._mark_linked(graph.numbers())

    def _mark_linked(self, numbers: Numbers) -> None:
        with self._writing:
            self._table.linked[numbers] = True

    def _save_graph(self, path: Path) -> SavedGraph | None:
        graph, saved = self._graph, self._saved_graph
        if saved and not (saved.path == path and path.exists()):
            saved = self._saved_graph = None
        if graph and self.has_unsaved_graph:
            path.parent.mkdir(mode=0o700, exist_ok=True)
            saved = SavedGraph(path, graph.save(path), len(graph))
        if saved is None:
            path.unlink(missing_ok=True)  # An earlier index's graph may hold erased vectors.
        self._saved_graph = saved
        return saved


def _marked(mask: Mask, numbers: Numbers) -> Mask:
    """`mask[numbers]`, with False for any number beyond it."""
    marked = (numbers >= 0) & (numbers < len(mask))
    marked[marked] = mask[numbers[marked]]
    return marked
