"""What the sources on a service share. They are polled, and read a page at a time."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.sources.source import Document, Listing, SourceUnavailable

# A wait up to this long is slept through. A longer one ends the walk, which the leader resumes.
PATIENCE_SECONDS = 3.0
# For the middle of a SourceUnavailable. `source add` leaves it out.
KEPT = "What the source gave is kept."


class RateLimited(SyncError):
    """With no `seconds`, the leader waits a minute, and twice as long each time in a row."""

    def __init__(self, seconds: float | None = None) -> None:
        super().__init__("The service's rate limit has been reached.")
        self.seconds = seconds


class LinkedToken(SourceUnavailable):
    """The vault has the usual name only as a link. A token from elsewhere may serve instead."""


def wait(seconds: float) -> None:
    """Wait out a rate limit. Raises RateLimited."""
    if seconds > PATIENCE_SECONDS:
        raise RateLimited(seconds)
    time.sleep(max(seconds, 0))


@dataclass(frozen=True)
class Access:
    """What the leader lends a source for one walk."""

    # Given names in the vault, the first that is there; or the one that `--secret` named, whatever
    # the names. Raises SourceUnavailable if that one cannot be had, or LinkedToken.
    secret: Callable[[Sequence[str]], str | None] = lambda names: None
    # The text that is stored for each of these keys, as intake left it.
    stored: Callable[[Sequence[str]], Mapping[str, str]] = lambda keys: {}
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    api_url: str | None = None
    # Read everything again, as `source sync --full` asks.
    full: bool = False


class RemoteSource(ABC):
    """Making one is cheap, and calls nothing."""

    noun: str
    # Set by `check`, where one thing can go by several locations.
    identity: str | None = None
    # Set by `check`: what the person who adds it should know.
    advice: Sequence[str] = ()

    def __init__(self, location: str, access: Access) -> None:
        self.location, self.access = location, access
        self._documents: Mapping[str, Document] = {}

    @classmethod
    @abstractmethod
    def locate(cls, written: str, cwd: Path) -> str:
        """The one spelling of what a person typed, with no network call. Raises SyncError."""

    @abstractmethod
    def check(self) -> None:
        """Raises SourceUnavailable, so that a mistyped source is not added."""

    @abstractmethod
    def walk(self, known: Mapping[str, str], cursor: str) -> Iterator[Listing]:
        """Yield a `page` after every request or so."""

    @abstractmethod
    def address(self, key: str) -> str:
        """The item's link. That of "" is the start of every other."""

    def git_remote(self) -> str | None:
        """The remote of the project that it belongs to. With none, it joins the current one."""
        return None

    def page(
        self,
        documents: Mapping[str, Document],
        *,
        gone: Iterable[str] = (),
        cursor: str | None = None,
        problems: Iterable[str] = (),
    ) -> Listing:
        self._documents = documents
        items = {key: self.fingerprint(document) for key, document in documents.items()}
        return Listing(items, gone=list(gone), cursor=cursor, problems=list(problems))

    def fingerprint(self, document: Document) -> str:
        return hashlib.sha256(repr(document).encode(errors="replace")).hexdigest()[:16]

    def read(self, keys: Sequence[str]) -> Iterator[Document | SyncError]:
        return (self._documents[key] for key in keys)

    def watched(self) -> list[Path]:
        return []

    def is_affected_by(self, path: Path) -> bool:
        return False
