"""Vectors in one matrix, a row per passage number, and exact search over it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from signet_store.growing import with_room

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
