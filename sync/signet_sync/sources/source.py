"""What a source is: a listing of items, and a way to read one."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Protocol

from signet_sync.errors import SyncError


class SourceUnavailable(SyncError):
    """The source as a whole cannot be listed, so nothing may be concluded about its items."""


@dataclass(frozen=True)
class Chunk:
    text: str
    # Where it lies in its item, such as "12-30" for lines or "p3" for a page.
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


@dataclass(frozen=True)
class Listing:
    # Key -> a fingerprint that is cheap to take, and changes whenever the item does.
    items: dict[str, str]
    # Key prefixes that could not be listed. What lies under them is not gone.
    unreadable: list[str]
    # Tells a source that has been emptied from an empty stand-in, such as a bare mount point.
    identity: str


class Source(Protocol):
    def listing(self) -> Listing:
        """Raises SourceUnavailable."""

    def read(self, key: str) -> Document:
        """Raises SyncError, whose message is the cause for this one item."""

    def address(self, key: str) -> str:
        """How a person would find the item."""
