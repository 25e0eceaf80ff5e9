"""Who is using the leader: this decides when background work runs and when the leader leaves."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from signet_mcp.core.log import log

# A pause this long between requests means that a burst is over.
QUIET_SECONDS = 0.02
# Background work that has waited this long goes ahead, so that it cannot starve.
PATIENCE_SECONDS = 1.0
# An import is a series of requests, which is over after a pause this long.
IMPORT_PAUSE_SECONDS, IMPORT_PATIENCE_SECONDS = 0.3, 30.0


class CallerKey(NamedTuple):
    agent: str
    cwd: str
    harness: str | None

    @classmethod
    def of(cls, caller: Mapping[str, Any]) -> "CallerKey":
        return cls(caller["agent"], caller["cwd"], caller.get("harness"))


class StepDownForErasure(Exception):
    """An erasure has been ordered. The next leader carries it out, and answers the same call."""


class Activity:
    def __init__(self) -> None:
        self.stopping = threading.Event()
        # The callers of the servers that are running, by connection.
        self.attached: dict[int, dict[str, Any]] = {}
        self.last_seen: dict[CallerKey, datetime] = {}
        self._lock = threading.Lock()
        self._requests = 0
        self._aside = 0
        self._slices = 0
        self._imports, self._imported_at = 0, float("-inf")
        self._started_at = self._answered_at = self._active_at = time.monotonic()

    @contextmanager
    def request(self) -> Iterator[None]:
        with self._lock:
            self._requests += 1
        try:
            yield
        finally:
            with self._lock:
                self._requests -= 1
                self._answered_at = self._active_at = time.monotonic()

    @contextmanager
    def background_slice(self) -> Iterator[None]:
        with self._lock:
            self._slices += 1
        try:
            yield
        finally:
            with self._lock:
                self._slices -= 1

    @contextmanager
    def importing(self) -> Iterator[None]:
        with self._lock:
            self._imports += 1
        try:
            yield
        finally:
            with self._lock:
                self._imports, self._imported_at = self._imports - 1, time.monotonic()

    @property
    def is_importing(self) -> bool:
        return self._imports > 0 or time.monotonic() - self._imported_at < IMPORT_PAUSE_SECONDS

    def wait_for_imports(self) -> None:
        """Learning from a prompt takes many times as long as storing it, and nobody is waiting."""
        deadline = time.monotonic() + IMPORT_PATIENCE_SECONDS
        while self.is_importing:
            if time.monotonic() > deadline or self.stopping.wait(IMPORT_PAUSE_SECONDS / 3):
                return

    def step_down_for_erasure(self) -> None:
        """Only a leader that has not yet opened the store can rewrite its file."""
        log.info("stepping down for an erasure")
        self.stopping.set()

    def note_caller(self, caller: Mapping[str, Any]) -> None:
        self.last_seen[CallerKey.of(caller)] = datetime.now(UTC)

    def touch(self) -> None:
        self._active_at = time.monotonic()

    @property
    def is_answering(self) -> bool:
        return self._requests > 0

    def uptime(self) -> float:
        return time.monotonic() - self._started_at

    def idle_seconds(self) -> float:
        if self._requests or self._slices or self.attached:
            return 0.0
        return time.monotonic() - self._active_at

    def yield_to_others(self) -> None:
        """For a long request: let the others that are under way finish first."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        with self._lock:
            self._aside += 1
        while self._requests > self._aside and time.monotonic() < deadline:
            time.sleep(QUIET_SECONDS / 10)
        with self._lock:
            self._aside -= 1

    def wait_until_quiet(self, unless: Callable[[], bool] = lambda: False) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (now := time.monotonic()) < deadline and not unless():
            if not self._requests and now - self._answered_at >= QUIET_SECONDS:
                return
            time.sleep(QUIET_SECONDS / 2)
