"""Salting the digests that can outlive a claim's words, and matching them to plain ones again.

A plain digest is the same in every store, so anyone could look a guess up in a ready-made list. A
salted one carries its salt, as `salt:digest`, and so works on any machine. An older release takes
it for the digest of a name that it has not met, and passes it on unchanged.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable

from signet_mcp.features.knowledge.log import Address, Hygiene, LogEntry, Said

_MARK = ":"


def salted(digest: str, salt: str) -> str:
    if _MARK in digest:
        return digest
    return salt + _MARK + hashlib.sha256((salt + digest).encode()).hexdigest()[:24]


def with_salt(entry: LogEntry, salt: str) -> LogEntry:
    """The form in which an entry is stored."""
    return with_digests(entry, lambda digest: salted(digest, salt))


def with_digests(entry: LogEntry, convert: Callable[[str], str]) -> LogEntry:
    """Convert each digest that the entry's own words do not give away."""
    body = entry.body
    if isinstance(body, Hygiene) and body.entities:
        entities = tuple(map(convert, body.entities))
        return entry.with_body(body.model_copy(update={"entities": entities}))
    if not isinstance(body, Said) or (body.words and not body.address.replaces):
        return entry
    names = ["replaces"] if body.words else Address.model_fields
    digests = {name: convert(old) for name in names if (old := getattr(body.address, name))}
    address = body.address.model_copy(update=digests)
    return entry.with_body(body.model_copy(update={"address": address}))


def digests_of(entry: LogEntry) -> list[str]:
    if isinstance(entry.body, Said):
        address = entry.body.address
        return list(filter(None, (address.entity, address.key, address.value, address.replaces)))
    return list(entry.body.entities) if isinstance(entry.body, Hygiene) else []


class KnownDigests:
    """The plain digests that the graph has met, under each salt that it has met. Never stored."""

    def __init__(self) -> None:
        self._plain: set[str] = set()
        self._salts: set[str] = set()
        self._unsalted: dict[str, str] = {}
        self._waiting: defaultdict[str, set[str]] = defaultdict(set)  # Entries, by salted digest.

    def learn(self, digests: Iterable[str]) -> set[str]:
        """Returns the ids of the entries that hold one of these, salted."""
        new = {digest for digest in digests if _MARK not in digest} - self._plain
        self._plain |= new
        found = {salted(digest, salt): digest for digest in new for salt in self._salts}
        self._unsalted |= found
        return {entry_id for digest in found for entry_id in self._waiting.pop(digest, ())}

    def unsalted(self, entry: LogEntry) -> LogEntry:
        """With every digest plain that can be."""
        return with_digests(entry, lambda digest: self._unsalt(digest, entry.id))

    def _unsalt(self, digest: str, entry_id: str) -> str:
        salt, is_salted, _ = digest.rpartition(_MARK)
        if is_salted and salt not in self._salts:
            self._salts.add(salt)
            self._unsalted |= {salted(plain, salt): plain for plain in self._plain}
        if is_salted and digest not in self._unsalted:
            self._waiting[digest].add(entry_id)
        return self._unsalted.get(digest, digest)
