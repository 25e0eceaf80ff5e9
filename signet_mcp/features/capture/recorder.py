"""Storing turns as evidence: once each, in the right scope, and in short writes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from signet_mcp.core import intake
from signet_mcp.core.intake import clean
from signet_mcp.core.projects import ensure_project, find_project, is_excluded
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.sessions import bypassed_among, conversation_id
from signet_mcp.workspace import DREAMING_FOLDER
from signet_store.records import Evidence
from signet_store.sessions import Captures, Conversation
from signet_sync.transcripts import HARNESSES, Turn
from signet_sync.transcripts.turns import digest

_LONGEST_PATH = 1000

Thread = tuple[str, ...]


@dataclass(frozen=True)
class Defaults:
    """What applies to a turn where its transcript and its session's hooks are silent."""

    agent: str
    cwd: str | None = None
    project: str | None = None  # Stands in for the folder, even for one that a harness recorded.


@dataclass(frozen=True)
class Placement:
    agent: str
    project: str | None
    harness: str
    session: str  # The conversation's id, a slash, and what sets this strand of it apart.
    scope: str  # With a turn's key, this makes its id.


@dataclass(frozen=True)
class _Filing:
    project: str | None
    # Chosen by whoever imports: the same turn may be filed both there and under its own project.
    is_chosen: bool


def thread_of(turn: Turn) -> Thread:
    """Turns that agree in this are placed alike."""
    return turn.harness, turn.session_key, turn.thread, turn.cwd, turn.project


def conversation_of(turn: Turn) -> str:
    """A harness's keys are unique, and cover its subagents. Anyone else's may repeat."""
    thread = "" if turn.harness in HARNESSES else turn.thread
    return conversation_id(turn.harness, turn.session_key, thread)


class Placer:
    """Good for one hold of the store's lock, during which it looks each thing up only once."""

    def __init__(self, runtime: Runtime, defaults: Defaults) -> None:
        self._runtime, self._defaults = runtime, defaults
        self._filing = cache(self._look_up_filing)
        self._clean = cache(lambda text: clean(runtime, text))

    def place(self, turns: Iterable[Turn]) -> dict[Thread, Placement]:
        """Threads that are to be kept out get no placement."""
        return {
            thread: self._placement(turn, known, filing)
            for thread, turn, known, filing in self._admitted(turns)
        }

    def admitted(self, turns: Iterable[Turn]) -> set[Thread]:
        return {thread for thread, *_ in self._admitted(turns)}

    def _admitted(
        self, turns: Iterable[Turn]
    ) -> Iterable[tuple[Thread, Turn, Conversation | None, _Filing]]:
        threads = {thread_of(turn): turn for turn in turns}
        ids = {thread: conversation_of(turn) for thread, turn in threads.items()}
        conversations = Captures(self._runtime.store.database).conversations(ids.values())
        bypassed = bypassed_among(self._runtime.workspace, ids.values())
        for thread, turn in threads.items():
            known = conversations.get(ids[thread])
            if ids[thread] in bypassed or (known and known.state == "forgotten"):
                continue
            if filing := self._filing(turn.cwd or (known and known.cwd), turn.project):
                yield thread, turn, known, filing

    def _look_up_filing(self, own_cwd: str | None, own_project: str) -> _Filing | None:
        store, defaults, recorded = self._runtime.store, self._defaults, _folder(own_cwd)
        named = self._clean(own_project) or defaults.project
        cwd = (defaults.cwd or recorded) if named else (recorded or defaults.cwd)
        if recorded and Path(recorded).name.startswith(DREAMING_FOLDER):
            return None
        if is_excluded(store, recorded) or is_excluded(store, cwd, named):
            return None
        if not (cwd or named):
            return _Filing(None, is_chosen=False)
        project = ensure_project(store, cwd or "/", named)
        own = find_project(store, recorded) if recorded else None
        return _Filing(project.id, is_chosen=own is None or own.id != project.id)

    def _placement(self, turn: Turn, known: Conversation | None, filing: _Filing) -> Placement:
        agent = (known and known.agent) or self._defaults.agent
        scope = f"{agent}/{filing.project}" if filing.is_chosen else agent
        return Placement(
            agent=agent,
            project=filing.project,
            harness=self._clean(turn.harness),
            session=f"{conversation_of(turn)}/{digest(turn.thread, scope)[:8]}",
            scope=scope,
        )


def _folder(cwd: str | None) -> str | None:
    if cwd and "\0" not in cwd and len(cwd) < _LONGEST_PATH:
        return str("/" / Path(cwd))
    return None


WRITE_TURNS = 1000
WRITE_CHARACTERS = 256 * 1024
TOOL_CALL_IMPORTANCE = 0.1


@dataclass
class Recorder:
    """Gathers turns and writes them. Nothing is durable until `flush` has returned."""

    runtime: Runtime
    defaults: Defaults
    is_history: Callable[[Turn], bool]
    make_way: Callable[[], None]
    counts: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    _waiting: list[Turn] = field(default_factory=list)
    _characters: int = 0

    def add(self, turns: Iterable[Turn]) -> None:
        for turn in turns:
            self._waiting.append(turn)
            self._characters += len(turn.text)
            if len(self._waiting) >= WRITE_TURNS or self._characters >= WRITE_CHARACTERS:
                self.flush()

    def flush(self) -> None:
        turns, self._waiting, self._characters = self._waiting, [], 0
        if not turns:
            return
        self.make_way()
        self.runtime.require_unfrozen()
        store = self.runtime.store
        with store.transaction():
            placed = Placer(self.runtime, self.defaults).place(turns)
            fresh, rows = self._unseen(turns, placed), len(store.catalog.rows)
        self.counts["excluded"] += (excluded := sum(thread_of(t) not in placed for t in turns))
        self.counts["duplicates"] += len(turns) - excluded - len(fresh)
        if fresh:
            drafts = [self._draft(id, turn, placed[thread_of(turn)]) for id, turn in fresh.items()]
            self._keep(intake.admit(self.runtime, drafts), fresh, rows)

    def _keep(self, admissions: list[intake.Admission], fresh: dict[str, Turn], rows: int) -> None:
        """Intake ran outside the lock: meanwhile a turn may have been stored, or kept out."""
        self.make_way()
        store = self.runtime.store
        with store.transaction():
            admitted = Placer(self.runtime, self.defaults).admitted(fresh.values())
            wanted = {id for id, turn in fresh.items() if thread_of(turn) in admitted}
            if len(store.catalog.rows) != rows:
                wanted -= Captures(store.database).stored_among(wanted)
            kept = [each for each in admissions if each.entry.evidence.id in wanted]
            # Nothing is left of a turn that was all inside <private>.
            kept = [each for each in kept if each.entry.evidence.content]
            intake.keep(store, kept)
        self.sessions.update(str(each.entry.evidence.session) for each in kept)
        self.counts.update(
            turns=len(kept),
            withheld=sum(each.entry.is_withheld for each in kept),
            scrubbed=sum(len(each.removed) for each in kept),
        )

    def _unseen(self, turns: Iterable[Turn], placed: dict[Thread, Placement]) -> dict[str, Turn]:
        by_id: dict[str, Turn] = {}
        for turn in turns:
            if placement := placed.get(thread_of(turn)):
                by_id.setdefault(intake.new_id("turn", f"{placement.scope}/{turn.key}"), turn)
        stored = Captures(self.runtime.store.database).stored_among(by_id)
        return {id: turn for id, turn in by_id.items() if id not in stored}

    def _draft(self, evidence_id: str, turn: Turn, placement: Placement) -> Evidence:
        now = datetime.now(UTC)
        draft = Evidence(
            id=evidence_id,
            kind="turn",
            content=turn.text,
            origin="user" if turn.typed else "other",
            agent=placement.agent,
            recorded_at=now,
            occurred_at=turn.time or now,
            project=placement.project,
            harness=placement.harness,
            session=placement.session,
            session_key=turn.session_key,
            role=turn.role,
            speaker=turn.speaker or None,
            locator=turn.locator,
            imported=self.is_history(turn),
        )
        if turn.role == "tool":
            draft.importance = TOOL_CALL_IMPORTANCE
        return draft
