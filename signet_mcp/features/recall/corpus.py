"""The passages that one search may see, and the threads that they stand in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signet_mcp.core.visibility import visible_passages
from signet_store.arrays import with_room
from signet_store.catalog import Catalog, Mask
from signet_store.keyword_index import KeywordIndex

Numbers = NDArray[np.integer[Any]]
Scores = NDArray[np.floating[Any]]

REACH = 2  # How many passages on each side count as neighbours.
ASIDE_IMPORTANCE = 0.15  # A turn that matters less than this, such as a tool call, is an aside.


class Tallies:
    """What would take a pass over the store in each search, kept from one to the next.

    Each is brought up to date from its arguments, so nothing has to tell it of a change.
    """

    def __init__(self) -> None:
        self._reset(None)

    def _reset(self, index: KeywordIndex | None) -> None:
        self._index = index
        self._counted: Mask = np.zeros(0, np.bool_)
        self._lengths: NDArray[np.int64] = np.zeros(0, np.int64)
        self._holders: dict[frozenset[str], tuple[Mask, int]] = {}

    def thread_lengths(self, corpus: "Corpus") -> Scores:
        """The count of terms in each thread's visible passages."""
        self._follow(corpus.index)
        differs = corpus.visible.copy()
        differs[: len(self._counted)] ^= self._counted
        if np.count_nonzero(differs) > corpus.size:
            differs, self._lengths = corpus.visible, np.zeros(0, np.int64)
        changed = np.flatnonzero(differs)
        terms = corpus.index.lengths[changed] * np.where(corpus.visible[changed], 1, -1)
        self._lengths = with_room(self._lengths, corpus.thread_count)
        np.add.at(self._lengths, corpus.threads[changed], terms)
        self._counted = corpus.visible
        return self._lengths[: corpus.thread_count].astype(np.float32)

    def holders(self, index: KeywordIndex, terms: frozenset[str]) -> Mask:
        """The passages that hold any of these. Each set is kept, so it must be a constant."""
        self._follow(index)
        held, size = self._holders.get(terms) or (np.zeros(0, np.bool_), 0)
        if size < index.size:
            held = with_room(held, index.size)
            held[index.holders(terms, since=size)] = True
            self._holders[terms] = held, index.size
        return held

    def _follow(self, index: KeywordIndex) -> None:
        if index is not self._index:
            self._reset(index)


class Corpus:
    """Every statistic comes from visible passages alone. Hold the store's lock while it is used.

    A thread is a session, or a row that belongs to none. Its passages are each other's context.
    """

    def __init__(self, catalog: Catalog, index: KeywordIndex, rows: Mask, tallies: Tallies) -> None:
        self.catalog = catalog
        self.index = index
        self.rows = rows
        self.visible = visible_passages(catalog, rows)
        self.size = int(np.count_nonzero(self.visible))
        self.tallies = tallies
        self.thread_count = catalog.thread_count
        self.threads: Numbers = catalog.passages["thread"]

    @cached_property
    def thread_lengths(self) -> Scores:
        return self.tallies.thread_lengths(self)

    def passages_in(self, rows: Mask) -> Mask:
        return visible_passages(self.catalog, self.rows & rows)

    def asides(self, passages: Numbers) -> Mask:
        rows, catalog = self.catalog.passages["evidence"][passages], self.catalog
        asides = catalog.labels["kind"].among(catalog.rows["kind"][rows], ["turn"])
        asides &= catalog.rows["importance"][rows] < ASIDE_IMPORTANCE
        return asides

    def around(self, seeds: Numbers) -> "Pool":
        """The seeds and their neighbours. Asides stand apart, so an answer follows its question."""
        wanted = np.zeros(self.thread_count, np.bool_)
        wanted[self.threads[seeds]] = True
        line = np.flatnonzero(wanted.take(self.threads) & self.visible)
        line = line[np.argsort(2 * self.threads[line] + self.asides(line), kind="stable")]
        seeded = np.zeros(len(self.visible), np.bool_)
        seeded[seeds] = True
        centres = np.flatnonzero(seeded[line])[:, None]
        places = np.clip(centres + np.arange(-REACH, REACH + 1), 0, len(line) - 1)
        is_near = np.zeros(len(line), np.bool_)
        is_near[places[self.threads[line[places]] == self.threads[line[centres]]]] = True
        places = np.flatnonzero(is_near)
        return Pool(self, line[places], places + REACH * self.asides(line[places]))


@dataclass(frozen=True)
class Pool:
    """The candidates that the arms score, ordered by thread and then as they were said."""

    corpus: Corpus
    passages: Numbers
    places: Numbers  # Consecutive for passages that follow each other.

    def __len__(self) -> int:
        return len(self.passages)

    @cached_property
    def rows(self) -> Numbers:
        return self.corpus.catalog.passages["evidence"][self.passages]

    @cached_property
    def threads(self) -> Numbers:
        return self.corpus.threads[self.passages]

    def column(self, name: str) -> NDArray[Any]:
        return self.corpus.catalog.rows[name][self.rows]

    def where(self, column: str, *names: str | None) -> Mask:
        return self.corpus.catalog.labels[column].among(self.column(column), names)

    @cached_property
    def turns(self) -> Mask:
        return self.where("kind", "turn")

    @cached_property
    def memories(self) -> Mask:
        return self.where("kind", "memory")

    def holding(self, *terms: str) -> Mask:
        held = np.zeros(len(self.corpus.visible), np.bool_)
        held[self.corpus.index.holders(terms)] = True
        return held[self.passages]

    def holding_any_of(self, vocabulary: frozenset[str]) -> Mask:
        """For a constant set of terms, which much of the store may hold."""
        return self.corpus.tallies.holders(self.corpus.index, vocabulary)[self.passages]

    def beside(self, values: NDArray[Any], offset: int, otherwise: Any = 0) -> NDArray[Any]:
        """The value of the passage `offset` places later in the same thread, where there is one."""
        other, adjacent = self._neighbours[offset]
        return np.where(adjacent, values.take(other, axis=-1), otherwise)

    def thread_best(self, values: Scores) -> Scores:
        starts = np.flatnonzero(np.diff(self.threads, prepend=-1))
        return np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(self)))

    @cached_property
    def _neighbours(self) -> dict[int, tuple[Numbers, Mask]]:
        """For each offset, what stands that much later in the pool, and whether it is adjacent."""
        offsets = np.arange(-REACH, REACH + 1)[:, None]
        others = np.clip(np.arange(len(self)) + offsets, 0, len(self) - 1)
        adjacent = self.places[others] == self.places + offsets
        adjacent &= self.threads[others] == self.threads
        return {n - REACH: pair for n, pair in enumerate(zip(others, adjacent, strict=True))}


def highest(scores: Scores, found: Numbers, count: int) -> Numbers:
    """The `count` best of `found`, in which equals are in ascending order; of those, the latest."""
    if len(found) <= count:
        return found
    values = scores[found]
    cut = np.partition(values, -count)[-count]
    return np.concatenate([found[values == cut], found[values > cut]])[-count:]
