"""What live capture has yet to do. It is not saved: a new leader finds the same work by looking."""

import threading
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.runtime import Runtime

JOB = "capture"


@dataclass(frozen=True)
class Handover:
    """A hook has named a session."""

    harness: str
    session_key: str
    agent: str
    cwd: str
    transcript: Path | None
    read: bool


@dataclass(frozen=True)
class Reading:
    harness: str
    path: Path
    handed_over: bool = False


@dataclass(frozen=True)
class Survey:
    """Look through a connected harness's files for those that have changed."""

    harness: str


Task = Handover | Reading | Survey


class Backlog:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._lock = threading.Condition()
        self._waiting: dict[Task, None] = {}
        self._is_working = False
        self._waiters = 0

    def __len__(self) -> int:
        with self._lock:
            return len(self._waiting) + self._is_working

    def add(self, *tasks: Task, urgent: bool = False) -> None:
        added = dict.fromkeys(tasks)
        with self._lock:
            if urgent:
                self._waiting = added | self._waiting
            else:
                self._waiting |= added
        self._runtime.wake(JOB)

    def take(self) -> Task | None:
        """The next task, which counts as pending until `done` is called."""
        with self._lock:
            task = next(iter(self._waiting), None)
            if task is not None:
                del self._waiting[task]
                self._is_working = True
            return task

    def done(self) -> None:
        with self._lock:
            self._is_working = False
            self._lock.notify_all()

    def wait_until_empty(self, seconds: float) -> None:
        with self._lock:
            self._waiters += 1
            self._lock.wait_for(lambda: not len(self), seconds)
            self._waiters -= 1

    def make_way(self) -> None:
        """Let requests go first, except while one of them is waiting for capture."""
        self._runtime.activity.wait_for_lull(unless=lambda: self._waiters > 0)
