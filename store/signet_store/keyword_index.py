"""Which passages hold a term, and how often. A rebuildable cache.

Ranking needs the postings themselves, to weigh terms within one scope and to mask before it cuts.
A search library keeps those to itself, and would put its commit on the write path.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from signet_store.cache_file import load_arrays, save_arrays
from signet_store.growing import with_room
from signet_store.keyword_segment import Segment, build_segment, merge_segments, term_hash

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

    def holders(self, terms: Iterable[str]) -> NDArray[np.int32]:
        """Each passage once for each of the terms that it holds, in no order."""
        wanted = np.fromiter(map(term_hash, terms), np.int64)
        found = [each.numbers[span] for each in self._segments for span in each.spans(wanted)]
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
