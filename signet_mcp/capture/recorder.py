"""Turns become evidence here, once each, in writes short enough for requests to get between."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from signet_mcp.capture.placing import Defaults, Placement, Placer, Thread, thread_of
from signet_mcp.memory import intake
from signet_mcp.runtime import Runtime
from signet_store.captures import Captures
from signet_store.records import Evidence
from signet_sync.transcripts import Turn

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
