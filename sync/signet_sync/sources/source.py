"""What a source is: a listing of items, and a way to read them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from signet_sync.errors import SyncError


class SourceUnavailable(SyncError):
    """The source as a whole cannot be listed, so nothing may be concluded about its items."""


@dataclass(frozen=True)
class Chunk:
    text: str
    # Where it lies in its item, such as "12-30" for lines or "p3" for a page. Empty for all of it.
    span: str
    # The headings that it stands under, outermost first.
    headings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Document:
    chunks: list[Chunk]
    title: str | None = None
    aliases: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    time: datetime | None = None
    author: str | None = None
    # A note's front matter, if it says more than the fields above.
    properties: Chunk | None = None
    # The name by which wiki links know it. Without one, its own links are not read.
    note: str | None = None
    # Its link, if that is not the source's address for its key.
    link: str | None = None
    # The file in the project that it is about, for `file_history`.
    path: str | None = None
    # Its wording changes with nobody editing it, as a heading does when an issue is closed. So once
    # a chunk of it is forgotten, no later wording is stored.
    is_reworded: bool = False


@dataclass(frozen=True)
class Listing:
    # Key -> a fingerprint that is cheap to take, and changes whenever the item does.
    items: dict[str, str]
    # Key prefixes that could not be listed. What lies under them is not gone, so a listing that
    # was cut short at an unknown point gives "".
    unreadable: list[str] = field(default_factory=list)
    # Tells a source that has been emptied from an empty stand-in, such as a bare mount point.
    identity: str = ""
    # Keys that were left out by default, which the user is told.
    skipped: list[str] = field(default_factory=list)
    # None if this lists the whole source. One page of it names the keys that are known to be gone.
    gone: list[str] | None = None
    # Saved once these items are stored, and given to the next walk. It holds no text and no token.
    cursor: str | None = None
    # Each part that cannot be read: its cause and the next step. Every walk says them again.
    problems: list[str] = field(default_factory=list)

    def lacks(self, key: str) -> bool:
        """Whether the item is known to be gone."""
        if self.gone is not None:
            return key in self.gone
        return key not in self.items and not key.startswith(tuple(self.unreadable))


class Source(Protocol):
    """tests/sources/test_contract.py holds every kind to the same behaviour."""

    noun: str  # What an item is called, such as "file".

    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        """One whole listing, or pages. Each is stored before the next is asked for.

        `known` has the fingerprints of what is stored, and follows the walk.
        Raises SourceUnavailable or RateLimited.
        """

    def read(self, keys: Sequence[str]) -> Iterator[Document | SyncError]:
        """Each key of the last listing: its document, or why it has none. Raises as `walk` does."""

    def address(self, key: str) -> str:
        """How a person would find the item: its path or its link."""

    def watched(self) -> list[Path]:
        """Where a change shows on this machine. A source on a service has none, and is polled."""

    def is_affected_by(self, path: Path) -> bool:
        """Whether a change at this watched path calls for a new listing."""
