"""Recognise forgotten wording in any text, without keeping the wording."""

import hashlib
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from signet_mcp.safety.spans import Folded, fold

MIN_WORDS = 5
"""Shorter wording is too common to hunt for inside other texts, so it matches only a whole one."""

_PROBE_BITS = 24
_MODULUS = 1 << 64
_MARKS = "".join(c for c in map(chr, range(0x300, 0x3100)) if unicodedata.category(c)[0] == "M")
# Thai, Lao, Myanmar, Khmer, Hangul, kana and Han: each character or syllable counts as a word.
_UNSPACED = (
    "\u0e00-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
    "\U00020000-\U0003ffff"
)
_SUFFIX = r"(?:(?<=[a-z])(?:\+\+|#(?![^\W_])))?"  # C, C++ and C# are three words.
_LETTER = rf"[^\W_{_UNSPACED}]"
_WORD = re.compile(
    rf"{_LETTER}++(?:[{_MARKS}]++{_LETTER}*+)*+{_SUFFIX}|[^\W_][\u1160-\u11ff{_MARKS}]*+"
)
_ASCII_WORD = re.compile(rf"[a-z0-9]++{_SUFFIX}")  # The same words, found twice as fast.


@dataclass(frozen=True, slots=True)
class Fingerprint:
    """All that a tombstone keeps of a text.

    `probe` packs two 24-bit rolling hashes, of the first five words and of them all. The first
    finds candidates for every tombstone in one pass; the second rejects one in constant time.
    """

    words: int
    digest: str
    probe: int


Found = tuple[Fingerprint, int, int]


def fingerprint(text: str, salt: str) -> Fingerprint:
    """Fingerprint the text's words, whatever their case, punctuation, spacing or Unicode form."""
    folded = fold(text)
    words = _words(folded)
    if len(words) < MIN_WORDS:
        return Fingerprint(len(words), _digest(words or ["".join(folded.split())], salt), 0)
    windows = _Windows(words, salt)
    probe = windows.probe(0, len(words))
    return Fingerprint(len(words), _digest(words, salt), probe)


def fragments(text: str, salt: str, length: int) -> set[Fingerprint]:
    """Fingerprint every run of `length` words in the text, to recognise excerpts of it."""
    words = _words(fold(text))
    if len(words) < length:
        return set()
    windows = _Windows(words, salt)
    return {
        Fingerprint(
            length, _digest(words[first : first + length], salt), windows.probe(first, length)
        )
        for first in range(len(words) - length + 1)
    }


def anchors(text: str) -> list[str]:
    """Return up to three of the text's longest ASCII words, in lower case.

    Any text with the same wording contains them once lower-cased, unless that text spells them with
    other code points (full-width letters, a ligature, a soft hyphen).
    """
    plain = dict.fromkeys(word.rstrip("+#") for word in _words(fold(text)) if word.isascii())
    return sorted(plain, key=len, reverse=True)[:3]


class Tombstones:
    """A set of fingerprints, prepared so that a search costs the same however many there are."""

    def __init__(self, fingerprints: Collection[Fingerprint], salt: str) -> None:
        self._salt = salt
        self._by_digest: dict[str, Fingerprint] = {}
        self._probes: set[int] = set()
        self._lengths: dict[int, frozenset[int]] = {}
        for mark in fingerprints:
            self.add(mark)

    def add(self, mark: Fingerprint) -> None:
        """Safe while another thread searches: no set that a search iterates is changed."""
        self._by_digest[mark.digest] = mark
        self._probes.add(mark.probe)
        if mark.words >= MIN_WORDS:
            head = mark.probe >> _PROBE_BITS
            self._lengths[head] = self._lengths.get(head, frozenset()) | {mark.words}

    def find(self, text: str) -> list[Found]:
        """Return each fingerprint found, with its start and stop in `text`, in order."""
        if not self._by_digest:
            return []
        folded = Folded(text)
        words = _words(folded.text)
        if len(words) < MIN_WORDS:
            whole = self._by_digest.get(fingerprint(text, self._salt).digest)
            return [(whole, 0, len(text))] if whole else []
        found = list(self._find_windows(words))
        spans = [word.span() for word in _WORD.finditer(folded.text)] if found else []
        return [
            (mark, *folded.original_span(spans[first][0], spans[first + mark.words - 1][1]))
            for mark, first in found
        ]

    def _find_windows(self, words: list[str]) -> Iterator[tuple[Fingerprint, int]]:
        windows = _Windows(words, self._salt)
        # Skipping overlaps keeps the work linear on a text that repeats one word.
        resume: dict[int, int] = {}
        for first, length in self._candidates(windows.heads):
            probe = windows.probe(first, length)
            if probe in self._probes and first >= resume.get(probe, 0):
                mark = self._by_digest.get(_digest(words[first : first + length], self._salt))
                if mark:
                    resume[probe] = first + length
                    yield mark, first

    def _candidates(self, heads: list[int]) -> Iterator[tuple[int, int]]:
        if self._lengths.keys().isdisjoint(heads):
            return
        for first, head in enumerate(heads):
            for length in self._lengths.get(head, ()):
                if first + length <= len(heads) + MIN_WORDS - 1:
                    yield first, length


class _Windows:
    """Salted polynomial hashes, modulo 2**64, of any run of a text's words."""

    def __init__(self, words: Sequence[str], salt: str) -> None:
        self._base, head_weights = _weights(salt)
        self._codes = np.fromiter(map(zlib.crc32, map(str.encode, words)), np.uint64, len(words))
        heads = np.correlate(self._codes, head_weights) >> np.uint64(64 - _PROBE_BITS)
        self.heads: list[int] = heads.tolist()

    def probe(self, first: int, length: int) -> int:
        total = int(self._sums[first + length]) - int(self._sums[first])
        whole = total * int(self._inverse_powers[first]) % _MODULUS
        return self.heads[first] << _PROBE_BITS | whole >> (64 - _PROBE_BITS)

    @cached_property
    def _inverse_powers(self) -> NDArray[np.uint64]:
        return _powers(pow(self._base, -1, _MODULUS), len(self._codes))

    @cached_property
    def _sums(self) -> NDArray[np.uint64]:
        terms = self._codes * _powers(self._base, len(self._codes))
        return np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, dtype=np.uint64)])


@lru_cache(maxsize=8)
def _weights(salt: str) -> tuple[int, NDArray[np.uint64]]:
    base = int.from_bytes(hashlib.sha256(salt.encode()).digest()[:8]) | 1  # Odd, so invertible.
    return base, _powers(base, MIN_WORDS)


def _powers(base: int, count: int) -> NDArray[np.uint64]:
    return np.cumprod(np.full(count, base, np.uint64), dtype=np.uint64)


def _words(folded: str) -> list[str]:
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def _digest(words: Sequence[str], salt: str) -> str:
    wording = "\0".join([salt, *words]).encode(errors="surrogatepass")
    return hashlib.sha256(wording).hexdigest()[:32]
