"""Turns become evidence here, once each, in writes short enough for requests to get between."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from signet_mcp.capture.placing import Defaults, Placement, place
from signet_mcp.memory import intake
from signet_mcp.runtime import Runtime
from signet_store.captures import Captures
from signet_store.records import Evidence
from signet_sync.transcripts import Turn

WRITE_TURNS = 1000
WRITE_CHARACTERS = 256 * 1024
TOOL_CALL_IMPORTANCE = 0.1
_TOO_PLAIN_TO_BE_SECRET = re.compile(r"[\w#:.-]{1,7}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

Thread = tuple[str, ...]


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
            placements = self._place(turns)
            fresh, rows = self._unseen(turns, placements), len(store.catalog.rows)
        drafts = [self._draft(id, turn, placements[_thread(turn)]) for id, turn in fresh.items()]
        admissions = intake.admit(self.runtime, drafts)
        self.make_way()
        with store.transaction():
            # Intake ran outside the lock: meanwhile a turn may have been stored or kept out.
            placements = self._place(turns)
            if len(store.catalog.rows) != rows:
                fresh = self._unseen(fresh.values(), placements)
            wanted = {id for id, turn in fresh.items() if _thread(turn) in placements}
            admissions = [each for each in admissions if each.entry.evidence.id in wanted]
            if admissions:
                intake.keep(store, admissions)
        kept_out = sum(_thread(turn) not in placements for turn in turns)
        self._count(len(turns), kept_out, admissions)

    def _place(self, turns: list[Turn]) -> dict[Thread, Placement]:
        threads = {_thread(turn): turn for turn in turns}
        placed = {key: place(self.runtime, turn, self.defaults) for key, turn in threads.items()}
        return {key: placement for key, placement in placed.items() if placement}

    def _unseen(self, turns: Iterable[Turn], placed: dict[Thread, Placement]) -> dict[str, Turn]:
        by_id: dict[str, Turn] = {}
        for turn in turns:
            if placement := placed.get(_thread(turn)):
                by_id.setdefault(intake.new_id("turn", f"{placement.scope}/{turn.key}"), turn)
        stored = Captures(self.runtime.store.database).stored_among(list(by_id))
        return {id: turn for id, turn in by_id.items() if id not in stored}

    def _draft(self, evidence_id: str, turn: Turn, placement: Placement) -> Evidence:
        now, locator = datetime.now(UTC), turn.locator
        if not _TOO_PLAIN_TO_BE_SECRET.fullmatch(locator):
            locator = intake.clean(self.runtime, locator)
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
            session_key=placement.session_key,
            role=turn.role,
            speaker=turn.speaker or None,
            locator=locator,
            imported=self.is_history(turn),
        )
        if turn.role == "tool":
            draft.importance = TOOL_CALL_IMPORTANCE
        return draft

    def _count(self, total: int, kept_out: int, admissions: list[intake.Admission]) -> None:
        self.sessions.update(str(each.entry.evidence.session) for each in admissions)
        self.counts.update(
            turns=len(admissions),
            duplicates=total - kept_out - len(admissions),
            excluded=kept_out,
            withheld=sum(each.entry.is_withheld for each in admissions),
            scrubbed=sum(len(each.removed) for each in admissions),
        )


def _thread(turn: Turn) -> Thread:
    return turn.harness, turn.session_key, turn.thread, turn.cwd, turn.project
