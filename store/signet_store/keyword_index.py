"""Which passages hold a term, and how often. A rebuildable cache.

Ranking needs the postings themselves, to weigh terms within one scope and to mask before it cuts.
A search library keeps those to itself, and would put its commit on the write path.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from signet_store.arrays import load_arrays, save_arrays, with_room

MOST_REPEATS = np.iinfo(np.uint16).max


@lru_cache(maxsize=2**15)
def term_hash(term: str) -> int:
    """Stands for the term in memory and on disk, so that an index holds no words."""
    digest = hashlib.blake2b(term.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)


class Segment(NamedTuple):
    """Term `hashes[i]` owns `numbers` and `counts` from `starts[i]` up to `starts[i + 1]`."""

    hashes: NDArray[np.int64]
    starts: NDArray[np.int64]
    numbers: NDArray[np.int32]
    counts: NDArray[np.uint16]

    def span(self, term: int) -> slice | None:
        position = self.hashes.searchsorted(term)
        if position == len(self.hashes) or self.hashes[position] != term:
            return None
        return slice(self.starts[position], self.starts[position + 1])

    def spans(self, terms: NDArray[np.int64]) -> Iterator[slice]:
        """Of those of the terms that it has."""
        positions = np.minimum(self.hashes.searchsorted(terms), len(self.hashes) - 1)
        positions = positions[self.hashes[positions] == terms]
        return map(slice, self.starts[positions].tolist(), self.starts[positions + 1].tolist())


def build_segment(documents: Sequence[Sequence[str]], first_number: int) -> Segment:
    vocabulary: dict[str, int] = defaultdict(count().__next__)
    terms = np.fromiter(map(vocabulary.__getitem__, chain.from_iterable(documents)), np.int64)
    hashes = np.fromiter(map(term_hash, vocabulary), np.int64)
    order = hashes.argsort()
    owners = np.arange(len(documents)).repeat([len(document) for document in documents])
    # One integer per (term, passage) pair, so that one sort groups both and counts repeats.
    pairs = np.sort(order.argsort()[terms] * len(documents) + owners)
    edges = _edges(pairs)
    ranks, offsets = np.divmod(pairs[edges[:-1]], len(documents))
    counts = np.minimum(edges[1:] - edges[:-1], MOST_REPEATS).astype(np.uint16)
    return _segment(hashes[order][ranks], (offsets + first_number).astype(np.int32), counts)


def merge_segments(segments: Sequence[Segment]) -> Segment:
    """Join consecutive segments, oldest first. Each term's passages stay in order."""
    hashes = np.concatenate([each.hashes.repeat(np.diff(each.starts)) for each in segments])
    order = hashes.argsort(kind="stable")
    numbers = np.concatenate([each.numbers for each in segments])
    counts = np.concatenate([each.counts for each in segments])
    return _segment(hashes[order], numbers[order], counts[order])


def _segment(
    hashes: NDArray[np.int64], numbers: NDArray[np.int32], counts: NDArray[np.uint16]
) -> Segment:
    starts = _edges(hashes)
    return Segment(hashes[starts[:-1]], starts, numbers, counts)


def _edges(ordered: NDArray[np.int64]) -> NDArray[np.int64]:
    """Where each run of equal values starts, and lastly where the array ends."""
    changes = np.ones(len(ordered) + 1, dtype=np.bool_)
    changes[1:-1] = ordered[1:] != ordered[:-1]
    return changes.nonzero()[0]


FORMAT = "keywords 1"
# In postings. It bounds the pause that one write can meet, however large the index grows.
LARGEST_MERGE = 500_000


@dataclass(frozen=True)
class KeywordSnapshot:
    """The index at one moment. It can be saved while the index goes on growing."""

    segments: tuple[Segment, ...]
    lengths: NDArray[np.int32]

    @property
    def size(self) -> int:
        return len(self.lengths)

    def save(self, path: Path, identity: str) -> None:
        arrays = {
            f"{position}.{field}": array
            for position, segment in enumerate(self.segments)
            for field, array in segment._asdict().items()
        }
        save_arrays(path, f"{FORMAT} {identity}", {"lengths": self.lengths, **arrays})


class KeywordIndex:
    """Passages are numbered from 0 and only appended. The caller locks around every call."""

    def __init__(self) -> None:
        self._segments: list[Segment] = []
        self._lengths: NDArray[np.int32] = np.zeros(0, dtype=np.int32)
        self._size = 0

    @property
    def size(self) -> int:
        """How many passages are held, which is the next one's number: the watermark."""
        return self._size

    @property
    def lengths(self) -> NDArray[np.int32]:
        """The count of terms in each passage. Later additions leave this array as it is."""
        return self._lengths[: self._size]

    def add(self, documents: Sequence[Sequence[str]]) -> None:
        """Append one passage for each list of terms."""
        end = self._size + len(documents)
        if any(documents):
            self._append(build_segment(documents, self._size))
        self._lengths = with_room(self._lengths, end)
        self._lengths[self._size : end] = [len(document) for document in documents]
        self._size = end

    def postings(self, term: str) -> tuple[NDArray[np.int32], NDArray[np.uint16]]:
        """The passages that hold `term`, in ascending order, and its count in each."""
        wanted = term_hash(term)
        found = [(each, span) for each in self._segments if (span := each.span(wanted))]
        if not found:
            return np.zeros(0, dtype=np.int32), np.zeros(0, dtype=np.uint16)
        return (
            np.concatenate([segment.numbers[span] for segment, span in found]),
            np.concatenate([segment.counts[span] for segment, span in found]),
        )

    def holders(self, terms: Iterable[str], since: int = 0) -> NDArray[np.int32]:
        """Each passage once for each of the terms that it holds, in no order.

        Passages before `since` may be left out.
        """
        wanted = np.fromiter(map(term_hash, terms), np.int64)
        earlier = sum(int(each.numbers[0]) < since for each in self._segments)
        segments = self._segments[max(earlier - 1, 0) :]
        found = [each.numbers[span] for each in segments for span in each.spans(wanted)]
        return np.concatenate(found) if found else np.zeros(0, dtype=np.int32)

    def snapshot(self) -> KeywordSnapshot:
        return KeywordSnapshot(tuple(self._segments), self.lengths)

    def save(self, path: Path, identity: str) -> None:
        self.snapshot().save(path, identity)

    @classmethod
    def load(cls, path: Path, identity: str) -> "KeywordIndex | None":
        """Return None if the file is missing, damaged, or was saved under another identity."""
        arrays = load_arrays(path, f"{FORMAT} {identity}")
        if arrays is None:
            return None
        index = cls()
        index._lengths = arrays["lengths"]
        index._size = len(index._lengths)
        index._segments = [
            Segment(*(arrays[f"{position}.{field}"] for field in Segment._fields))
            for position in range(len(arrays) // len(Segment._fields))
        ]
        return index

    def _append(self, segment: Segment) -> None:
        """Merge like a binary counter: a segment absorbs those before it of about its size."""
        keep, total = len(self._segments), len(segment.numbers)
        while keep:
            previous = len(self._segments[keep - 1].numbers)
            if previous >= 2 * total or previous + total > LARGEST_MERGE:
                break
            keep, total = keep - 1, total + previous
        absorbed = self._segments[keep:]
        self._segments[keep:] = [merge_segments([*absorbed, segment]) if absorbed else segment]
