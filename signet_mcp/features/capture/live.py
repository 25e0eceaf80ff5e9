"""Live capture. Hooks and the watcher only add to a backlog, which one job works off.

The backlog is not saved: a new leader finds the same work by looking at the files.
"""

import json
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from signet_mcp.core.log import explain, log
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.connections import Connection, connections
from signet_mcp.features.capture.placement import Defaults, conversation_of
from signet_mcp.features.capture.recorder import Recorder
from signet_mcp.features.capture.sessions import conversation_id
from signet_mcp.text import storable
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.errors import StoreError
from signet_store.sessions import Captures, Conversation, Transcript
from signet_sync.harnesses.descriptor import harness_named
from signet_sync.harnesses.installation import locate
from signet_sync.transcripts import Batch, Item, Turn, read_transcript
from signet_sync.transcripts.databases import is_database
from signet_sync.watcher import Watch, Watcher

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
        self._runtime.activity.wait_until_quiet(unless=lambda: self._waiters > 0)


SLICE_SECONDS = 0.5


def files_of(path: Path) -> list[tuple[int, float]]:
    """The size and time of a transcript, and of its SQLite log, leaving out what is empty."""
    found = []
    for file in (path, Path(f"{path}-wal")):
        with suppress(OSError):
            if (status := file.stat()).st_size:
                found.append((status.st_size, status.st_mtime))
    return found


def signature_of(path: Path) -> str:
    return str(files_of(path))


@dataclass
class Tail:
    runtime: Runtime
    transcript: Transcript
    since: datetime | None  # None for a harness that is not connected.
    make_way: Callable[[], None]
    _announced: dict[str, bool] = field(default_factory=dict)

    def read_slice(self) -> bool:
        """Store some turns, then move the transcript's cursor. Returns whether more remain."""
        transcript, path = self.transcript, Path(self.transcript.path)
        signature, deadline = signature_of(path), time.monotonic() + SLICE_SECONDS
        recorder = Recorder(self.runtime, Defaults(DEFAULT_AGENT), self._is_history, self.make_way)
        cursor, batch, seen = json.loads(transcript.cursor or "null"), Batch(), 0
        problems: list[str] = []
        for batch in read_transcript(path, transcript.harness, cursor):
            is_shared = batch.items and is_database(path)
            recorder.add(self._current(batch.items) if is_shared else batch.items)
            seen, problems = seen + len(batch.turns), problems + batch.problems[:1]
            if time.monotonic() > deadline:
                break
        recorder.flush()
        transcript.cursor, transcript.turns = json.dumps(batch.cursor), transcript.turns + seen
        transcript.signature = None if batch.more else signature
        if problems or seen:
            transcript.problem = f"{path}: {problems[0]}" if problems else None
        if recorder.counts["turns"]:
            transcript.captured_at = datetime.now(UTC)
        return batch.more

    def _is_history(self, turn: Turn) -> bool:
        return bool(self.since and turn.time and turn.time < self.since)

    def _current(self, items: list[Item]) -> list[Item]:
        """A database holds every session there ever was: step over those from before."""
        with self.runtime.store.transaction():
            return [
                item
                for item in items
                if not isinstance(item, Turn)  # These only amend turns that are stored.
                or (self.since and not self._is_history(item))
                or self._is_announced(item)
            ]

    def _is_announced(self, turn: Turn) -> bool:
        conversation = conversation_of(turn.place)
        if conversation not in self._announced:
            captures = Captures(self.runtime.store.database)
            if (known := captures.conversation(conversation)) is None:
                captures.save_conversation(known := Conversation(conversation, "passed"))
            self._announced[conversation] = known.state == "announced"
        return self._announced[conversation]


QUIET_SECONDS = 2.0
SETTINGS_QUIET_SECONDS = 0.1


class LiveCapture:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.backlog = Backlog(runtime)
        self._watcher = Watcher()
        self._following = threading.Lock()
        self._watches: list[Watch] = []
        self._recorded: dict[str, dict[str, str]] = {}
        self.connected: dict[str, Connection] = {}
        self._watcher.watch(
            [runtime.workspace.settings_file],
            lambda _: runtime.wake(JOB),
            debounce=SETTINGS_QUIET_SECONDS,
        )

    def close(self) -> None:
        self._watcher.close()

    def is_behind(self) -> bool:
        return self._runtime.settings.harnesses != self._recorded

    def follow_settings(self) -> None:
        """Watch the harnesses that are connected now, and catch up on each."""
        with self._following:
            settings = self._runtime.settings
            if settings.harnesses == self._recorded:
                return
            while self._watches:
                self._watcher.unwatch(self._watches.pop())
            self.connected = connections(self._runtime.workspace, settings)
            self._watches += [self._watch(connection) for connection in self.connected.values()]
            self.backlog.add(*map(Survey, self.connected))
            self._recorded = settings.harnesses

    def _watch(self, connection: Connection) -> Watch:
        installation = connection.installation
        return self._watcher.watch(
            [installation.transcript_root],
            partial(self._changed, connection),
            debounce=QUIET_SECONDS,
            recursive=any("/" in glob for glob in installation.transcripts.globs),
        )

    def _changed(self, connection: Connection, paths: set[Path]) -> None:
        name, backlog = connection.installation.name, self.backlog
        for path in paths:
            # A change to an SQLite store shows in its log first.
            file = path.parent / path.name.removesuffix("-wal")
            if path.is_dir():
                backlog.add(Survey(name))
            elif connection.holds(file):
                backlog.add(Reading(name, file))


# A session's file may grow this large on boilerplate before anything is said in it.
PREAMBLE_BYTES = 1024 * 1024


def hand_over(
    call: Call, capture: LiveCapture, harness: str, session_key: str, transcript: str, *, read: bool
) -> None:
    """Queue a session and return. Without `read`, only note its agent and folder for later."""
    cwd = call.caller.cwd
    path = Path(cwd, transcript) if transcript and "\0" not in cwd + transcript else None
    name = harness_named(harness).name
    handover = Handover(name, session_key, call.caller.agent, cwd, path, read)
    capture.backlog.add(handover, urgent=True)


def wait_until_captured(runtime: Runtime, capture: LiveCapture, seconds: float) -> None:
    """Give what is queued a moment to be stored. Do not hold the store's lock."""
    if not runtime.settings.frozen:
        capture.follow_settings()
        capture.backlog.wait_until_empty(seconds)


def capture_next(runtime: Runtime, capture: LiveCapture) -> bool:
    backlog = capture.backlog
    capture.follow_settings()
    if (task := backlog.take()) is None:
        return False
    try:
        backlog.make_way()
        if isinstance(task, Handover):
            _accept(runtime, capture, task)
        elif isinstance(task, Survey):
            _survey(runtime, capture, task.harness)
        elif _read(runtime, capture, task):
            backlog.add(task)
    except (SignetError, StoreError):  # Memory is frozen or the store is failing: lose nothing.
        backlog.add(task, urgent=isinstance(task, Handover))
        raise
    finally:
        backlog.done()
    return True


def _accept(runtime: Runtime, capture: LiveCapture, handover: Handover) -> None:
    captures = Captures(runtime.store.database)
    conversation = conversation_id(handover.harness, handover.session_key)
    with runtime.store.transaction():
        known = captures.conversation(conversation)
        if known is None or known.state == "passed":
            cwd = handover.cwd and storable(handover.cwd)
            announced = Conversation(conversation, "announced", handover.agent, cwd)
            captures.save_conversation(announced)
        if known and known.state == "passed":  # It has been resumed, so it is history no longer.
            for path in _transcripts_of(runtime, handover):
                captures.save_transcript(Transcript(storable(path.resolve()), handover.harness))
    if handover.read:
        paths = _transcripts_of(runtime, handover)
        readings = (Reading(handover.harness, path, handed_over=True) for path in paths)
        capture.backlog.add(*readings, urgent=True)


def _transcripts_of(runtime: Runtime, handover: Handover) -> list[Path]:
    if handover.transcript and handover.transcript.exists():
        return [handover.transcript]
    installation = locate(handover.harness, runtime.settings.harnesses.get(handover.harness))
    return [
        path
        for path in installation.transcript_files()
        if handover.session_key in str(path.relative_to(installation.transcript_root))
        or (not path.suffix.startswith(".json") and is_database(path))
    ]


def _survey(runtime: Runtime, capture: LiveCapture, harness: str) -> None:
    if (connection := capture.connected.get(harness)) is None:
        return
    signatures = Captures(runtime.store.database).signatures(harness)
    changed = [
        Reading(harness, path)
        for path in connection.installation.transcript_files()
        if _was_written_since(path, connection.since)
        and signatures.get(str(path.resolve())) != signature_of(path)
    ]
    capture.backlog.add(*changed)


def _was_written_since(path: Path, since: datetime | None) -> bool:
    return since is not None and any(time >= since.timestamp() for _, time in files_of(path))


def _read(runtime: Runtime, capture: LiveCapture, reading: Reading) -> bool:
    """Returns whether the file has more. A fault in one file is recorded, and stops no other."""
    captures, path = Captures(runtime.store.database), reading.path.resolve()
    connection = capture.connected.get(reading.harness)
    since = connection.since if connection else None
    if not (files_of(path) if reading.handed_over else _was_written_since(path, since)):
        return False
    if (name := storable(path)) != str(path):
        problem = f"{name} was skipped, since its name is not UTF-8. Rename it."
        now = datetime.now(UTC)
        captures.save_transcript(Transcript(name, reading.harness, problem=problem, read_at=now))
        return False
    transcript = captures.transcript(str(path)) or Transcript(str(path), reading.harness)
    if transcript.signature == signature_of(path) and (transcript.turns or not reading.handed_over):
        return False
    more, problem_before = False, transcript.problem
    try:
        more = Tail(runtime, transcript, since, capture.backlog.make_way).read_slice()
    except (SignetError, StoreError):
        raise
    except Exception as error:
        transcript.problem = explain(error)
    if not (more or transcript.turns or transcript.problem) and _should_have_turns(reading):
        transcript.problem = f"{path} holds no conversation that Signet can read."
    if transcript.problem and transcript.problem != problem_before:
        log.warning("capture: %s", transcript.problem)
    transcript.read_at = datetime.now(UTC)
    captures.save_transcript(transcript)
    return more


def _should_have_turns(reading: Reading) -> bool:
    return reading.handed_over or any(size > PREAMBLE_BYTES for size, _ in files_of(reading.path))
