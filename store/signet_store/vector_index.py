"""The passages nearest in meaning to a query. A rebuildable cache.

A small index is searched exactly. In a large one, a scan of the vectors' signs proposes the
candidates, which needs nothing built. Vectors that are too narrow for that get a graph, if hnswlib
is installed; whatever it does not hold yet is compared one by one, so building it is never urgent.
"""

import math
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from signet_store.arrays import load_arrays, save_arrays
from signet_store.hnsw import HAS_HNSWLIB, VectorGraph
from signet_store.vector_table import GATHER_COST, Floats, Mask, Numbers, VectorTable

FORMAT = "vectors 2"
VECTORS_FILE = "vectors.bin"
GRAPH_FILE = "vectors.hnsw"

# Below these, exact search takes about a millisecond, and the default model's vectors 30 MB.
QUANTISED_FROM = GRAPH_FROM = 20_000
# With fewer dimensions than this, signs say too little about which vectors are nearest.
WIDE = 256
# How many candidates the signs propose: for each one asked for, and times the root of the scope.
CANDIDATES_EACH, CANDIDATES_BY_SIZE = 10, 6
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
        self._table = VectorTable.empty(dimension)
        self._graph: VectorGraph | None = None
        self._saved_graph: SavedGraph | None = None
        self._writing = threading.Lock()
        self._maintaining = threading.Lock()

    def __len__(self) -> int:
        return int(np.count_nonzero(self._table.held))

    @property
    def wants_hnswlib(self) -> bool:
        return self._suits_a_graph and not HAS_HNSWLIB

    @property
    def _suits_a_graph(self) -> bool:
        """A graph holds its own float copy of every vector, and is no quicker than their signs."""
        return self.dimension < WIDE and len(self) >= GRAPH_FROM

    @property
    def has_unsaved_graph(self) -> bool:
        """Its file is large, so a graph is due only once it has outgrown the file."""
        saved = self._saved_graph.size if self._saved_graph else 0
        return len(self._graph or ()) > saved * RESAVE_GROWTH

    def numbers(self) -> Numbers:
        """The passages that have a vector."""
        return np.flatnonzero(self._table.held)

    def add(self, numbers: PassageNumbers, vectors: Floats, watermark: int) -> None:
        """Hold `vectors`, and note that the store has been read as far as `watermark`."""
        numbers = np.asarray(numbers, dtype=np.int64)
        with self._writing:
            table, size, is_wide = (
                self._table,
                int(numbers.max(initial=-1)) + 1,
                self.dimension >= WIDE,
            )
            if is_wide and size >= QUANTISED_FROM and not table.is_quantised:
                table = table.quantised()
            table = table.with_room(size)
            table.put(numbers, np.reshape(vectors, (len(numbers), self.dimension)))
            if is_wide and not table.signs and np.count_nonzero(table.held) >= QUANTISED_FROM:
                table = table.signed()
            self._table, self.watermark = table, watermark

    def nearest(self, query: Floats, visible: Mask, k: int) -> tuple[Numbers, Floats]:
        """The `k` nearest of the visible passages, best first, with their cosines."""
        table, query = self._table, np.asarray(query, dtype=np.float32)
        size = min(len(visible), len(table.held))
        wanted = visible[:size] & table.held[:size]
        if table.signs:
            scope = np.count_nonzero(wanted)
            count = int(max(CANDIDATES_EACH * k, CANDIDATES_BY_SIZE * math.sqrt(scope)))
            if scope > 2 * count > 0:
                return table.best(query, table.likeliest(query, wanted, count, k), k)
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
        rows[known] = table.vectors(numbers[known])
        return rows

    def extend_graph(self) -> bool:
        """Do a short slice of graph building. Return False if there was none left to do."""
        with self._maintaining:
            table = self._table
            if not (HAS_HNSWLIB and self._suits_a_graph):
                return False
            if self._graph is None:
                self._open_graph()
                return True
            numbers = np.flatnonzero(table.held & ~table.linked)[:SLICE]
            for number, vector in zip(numbers.tolist(), table.vectors(numbers), strict=True):
                self._graph.insert(number, vector)
            self._mark_linked(numbers)
            return len(numbers) > 0

    def save(self, directory: Path, identity: str) -> None:
        with self._maintaining:
            with self._writing:
                table, watermark = self._table, self.watermark
                held = np.trim_zeros(table.held, "b").copy()
            graph = self._save_graph(directory / GRAPH_FILE)
            arrays = {
                **table.arrays(held),
                "watermark": np.array([watermark]),
                "graph": np.array([graph.checksum, graph.size] if graph else [], dtype=np.int64),
            }
            save_arrays(directory / VECTORS_FILE, f"{FORMAT} {self.dimension} {identity}", arrays)

    @classmethod
    def load(cls, directory: Path, identity: str, dimension: int) -> "VectorIndex | None":
        """Return None if the vectors are missing, damaged, or were saved under another identity.

        The graph is left for `extend_graph` to load, or to build again if it is damaged.
        """
        path = directory / VECTORS_FILE
        arrays = load_arrays(path, f"{FORMAT} {dimension} {identity}", growing=VectorTable.GROWING)
        if arrays is None:
            return None
        index = cls(dimension)
        index._table = VectorTable.of(arrays)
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
