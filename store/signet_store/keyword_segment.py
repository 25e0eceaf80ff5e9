"""The postings of a run of passages, in flat arrays that never change."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
