"""Vectors in memory, by passage number: exact, or quantised once there are many wide ones.

A quantised vector takes a byte for each dimension, which moves a cosine by 0.001 at most or so,
and a bit for each, its signs. Comparing those is far quicker, and shows which few thousand vectors
are worth comparing in full.
"""

import mmap
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from signet_store.arrays import Arrays, with_room

Numbers = NDArray[np.int64]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

WORD_BITS = 64
# Only the components that make up this much of a query are compared. The rest would add noise.
COMPARED_ENERGY = 0.95
# Picking a row out costs about as much as reading this many in order.
GATHER_COST, SIGN_GATHER_COST = 3, 8
# Few enough to stay in the processor's cache.
BLOCK_ROWS, SIGN_BLOCK_ROWS = 256, 32_768
WATCHED, MOST_DOUBLINGS = 30, 5
SAMPLE_STEP = 13  # A prime, so that it does not fall in step with turns that alternate.


@dataclass(frozen=True)
class VectorTable:
    """A row is written before it is marked as held, so readers need no lock."""

    GROWING: ClassVar = ("rows", "scales", "held", "signs")

    rows: NDArray[Any]  # float32, or int8 once quantised.
    scales: Floats
    held: Mask
    linked: Mask  # The rows that are in the graph.
    signs: tuple[NDArray[np.uint64], ...] = ()  # An array for each word of the bits.
    # Signs are taken about this point, since some models put every text on one side of zero.
    centre: Floats | None = None

    @classmethod
    def empty(cls, dimension: int) -> "VectorTable":
        none = np.zeros(0, np.bool_)
        return cls(np.zeros((0, dimension), np.float32), np.zeros(0, np.float32), none, none)

    @property
    def is_quantised(self) -> bool:
        return bool(self.rows.dtype == np.int8)

    def with_room(self, size: int) -> "VectorTable":
        if size <= len(self.held):
            return self
        held = with_room(self.held, size)
        rows = _untouched(len(held), self.rows.shape[1], self.rows.dtype)
        for start in range(0, len(self.held), BLOCK_ROWS):
            block = slice(start, min(start + BLOCK_ROWS, len(self.held)))
            if held[block].any():
                rows[block] = self.rows[block]
        return replace(
            self,
            rows=rows,
            held=held,
            scales=with_room(self.scales, size),
            linked=with_room(self.linked, size),
            signs=tuple(with_room(word, size) for word in self.signs),
        )

    def quantised(self) -> "VectorTable":
        rows = _untouched(len(self.rows), self.rows.shape[1], np.dtype(np.int8))
        table = replace(self, rows=rows, scales=self.scales.copy())
        for block in self._blocks():
            table.rows[block], table.scales[block] = _quantise(self.rows[block])
        return table

    def signed(self) -> "VectorTable":
        size, dimension = self.rows.shape
        table = replace(
            self,
            signs=tuple(np.zeros(size, np.uint64) for _ in range(0, dimension, WORD_BITS)),
            centre=self.vectors(np.flatnonzero(self.held)[::SAMPLE_STEP]).mean(axis=0),
        )
        for block in self._blocks():
            table._put_signs(block, self.vectors(block))
        return table

    def put(self, numbers: Numbers, vectors: Floats) -> None:
        stored = _quantise(vectors) if self.is_quantised else (vectors, 1)
        self.rows[numbers], self.scales[numbers] = stored
        self._put_signs(numbers, vectors)
        self.held[numbers], self.linked[numbers] = True, False

    def vectors(self, numbers: Numbers) -> Floats:
        return np.asarray(self.rows[numbers] * self.scales[numbers, np.newaxis])

    def cosines(self, query: Floats, numbers: Numbers) -> Floats:
        # vecdot stays on this thread. A matrix product would wake a BLAS pool, which then spins.
        cosines = np.empty(len(numbers), dtype=np.float32)
        if len(numbers) == 0:
            return cosines
        first, end = numbers.min(), numbers.max() + 1
        if not self.is_quantised and len(numbers) * GATHER_COST >= end - first:
            return np.asarray(np.vecdot(self.rows[first:end], query)[numbers - first])
        for start in range(0, len(numbers), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            rows = self.rows.take(numbers[block], axis=0).astype(np.float32, copy=False)
            cosines[block] = np.vecdot(rows, query)
        return cosines * self.scales[numbers]

    def best(self, query: Floats, numbers: Numbers, k: int) -> tuple[Numbers, Floats]:
        cosines = self.cosines(query, numbers)
        if len(numbers) > k:
            top = np.argpartition(-cosines, k)[:k]
            numbers, cosines = numbers[top], cosines[top]
        order = np.lexsort((numbers, -cosines))
        return numbers[order], cosines[order]

    def likeliest(self, query: Floats, wanted: Mask, count: int, k: int) -> Numbers:
        """The best `k` of at least `count` rows whose signs are most like the query's.

        If one of the very best came from the less likely half of those, others may lie beyond them.
        """
        numbers = None
        if np.count_nonzero(wanted) * SIGN_GATHER_COST < len(wanted):
            numbers = np.flatnonzero(wanted)
            signs, wanted = [word.take(numbers) for word in self.signs], wanted[numbers]
        else:
            signs = [word[: len(wanted)] for word in self.signs]
        distances = _distances(query, signs)
        for doublings in range(MOST_DOUBLINGS + 1):
            places = _lowest(distances, wanted, count << doublings)
            found = places if numbers is None else numbers[places]
            order = np.argsort(-self.cosines(query, found))
            is_all = len(found) < count << doublings
            if is_all or distances[places[order[:WATCHED]]].max() <= np.median(distances[places]):
                break
        return np.asarray(found[order[:k]])

    def arrays(self, held: Mask) -> Arrays:
        """To be saved, with a copy of `held` from before any row that is being written."""
        size = len(held)
        arrays = {"held": held, "rows": self.rows[:size], "scales": self.scales[:size]}
        arrays |= {f"signs.{n}": word[:size] for n, word in enumerate(self.signs)}
        return arrays if self.centre is None else arrays | {"centre": self.centre}

    @classmethod
    def of(cls, arrays: Arrays) -> "VectorTable":
        signs = tuple(array for name, array in arrays.items() if name.startswith("signs."))
        held, centre = arrays["held"], arrays.get("centre")
        return cls(
            arrays["rows"], arrays["scales"], held, np.zeros(len(held), np.bool_), signs, centre
        )

    def _put_signs(self, numbers: Numbers, vectors: Floats) -> None:
        if self.centre is not None:
            for word, bits in zip(self.signs, _words(vectors > self.centre).T, strict=True):
                word[numbers] = bits

    def _blocks(self) -> list[Numbers]:
        numbers = np.flatnonzero(self.held)
        return [numbers[start : start + BLOCK_ROWS] for start in range(0, len(numbers), BLOCK_ROWS)]


def _untouched(size: int, dimension: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Zeros that take memory only where they are written to, which numpy's huge pages do not.

    The newest text is embedded first, so during an import the rows are mostly gaps.
    """
    pages = mmap.mmap(-1, max(size * dimension * dtype.itemsize, 1), flags=mmap.MAP_PRIVATE)
    return np.ndarray((size, dimension), dtype, pages)


def _quantise(vectors: Floats) -> tuple[Floats, Floats]:
    """Whole numbers that fit a byte, and the factor that gives each row its unit length again."""
    steps = np.rint(vectors * (np.iinfo(np.int8).max / np.abs(vectors).max(axis=1, keepdims=True)))
    return steps, 1 / np.linalg.norm(steps, axis=1)


def _words(bits: Mask) -> NDArray[np.uint64]:
    """Each row's bits, packed."""
    padded = np.zeros((len(bits), -(-bits.shape[1] // WORD_BITS) * WORD_BITS), np.bool_)
    padded[:, : bits.shape[1]] = bits
    return np.packbits(padded, axis=1).view(np.uint64)


def _distances(query: Floats, signs: list[NDArray[np.uint64]]) -> NDArray[Any]:
    """For each row, in how many of the query's larger components its sign is another."""
    energies = np.sort(query * query)[::-1]
    smallest = energies[np.searchsorted(energies.cumsum(), COMPARED_ENERGY * energies.sum())]
    compared = query * query >= smallest
    masks, own = _words(np.array([compared, query > 0]))
    distances: NDArray[Any] = np.zeros(len(signs[0]), np.min_scalar_type(compared.sum()))
    for start in range(0, len(distances), SIGN_BLOCK_ROWS):
        block = slice(start, start + SIGN_BLOCK_ROWS)
        for word, bits, mask in zip(signs, own, masks, strict=True):
            differing = word[block] ^ bits
            differing &= mask
            distances[block] += np.bitwise_count(differing)
    return distances


def _lowest(distances: NDArray[Any], wanted: Mask, count: int) -> Numbers:
    """A sample shows where to cut, at a fraction of the cost of a partition."""
    sampled = np.bincount(distances[::SAMPLE_STEP][wanted[::SAMPLE_STEP]]).cumsum()
    cut = int(np.searchsorted(sampled, count / SAMPLE_STEP))
    while cut < len(sampled):
        if len(found := np.flatnonzero((distances <= cut) & wanted)) >= count:
            return found
        cut += 1
    return np.flatnonzero(wanted)
