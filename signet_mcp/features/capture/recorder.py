"""Storing turns and their actions as evidence: once each, and in short writes."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from signet_mcp.core import intake
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.capture.actions import FAILURE, admit_action
from signet_mcp.features.capture.checkouts import Checkouts
from signet_mcp.features.capture.long_turns import in_parts
from signet_mcp.features.capture.placement import Defaults, Placement, Placer
from signet_store.actions import Actions, StoredAction
from signet_store.history import Event
from signet_store.records import Evidence
from signet_store.sessions import Captures
from signet_sync.tool_calls import excerpt
from signet_sync.transcripts import Item, Result, Turn
from signet_sync.transcripts.turns import Boilerplate, turns_among

WRITE_ITEMS = 1000
WRITE_CHARACTERS = 256 * 1024
TOOL_CALL_IMPORTANCE = 0.1
# A call that ended in one of these ways is tagged with it, wherever its row is shown.
TAGGED_OUTCOMES = ("failed", "refused", "interrupted", "blocked")
CORRECTION = "Read again: the transcript shows which of these words the user typed."


@dataclass
class Recorder:
    """Gathers a reader's items and writes them. Nothing is durable until `flush` has returned."""

    runtime: Runtime
    defaults: Defaults
    is_history: Callable[[Turn], bool]
    make_way: Callable[[], None]
    counts: Counter[str] = field(default_factory=Counter)
    sessions: set[str] = field(default_factory=set)
    _waiting: list[Item] = field(default_factory=list)
    _characters: int = 0

    def add(self, items: Iterable[Item]) -> None:
        for item in items:
            if not isinstance(item, Turn):
                self._queue(item, 0)
            elif self.runtime.settings.capture.failures or not item.is_failure:
                for turn in in_parts(self.runtime, item):
                    self._queue(turn, len(turn.text) + len(turn.call.command if turn.call else ""))
                    if turn.part_of:  # Unbroken text is the slowest kind to check.
                        self.flush()

    def _queue(self, item: Item, characters: int) -> None:
        self._waiting.append(item)
        self._characters += characters
        if len(self._waiting) >= WRITE_ITEMS or self._characters >= WRITE_CHARACTERS:
            self.flush()

    def flush(self) -> None:
        items, self._waiting, self._characters = self._waiting, [], 0
        if not items:
            return
        self.make_way()
        self.runtime.require_unfrozen()
        store = self.runtime.store
        with store.transaction():
            write = _Write(self.runtime, self.defaults, items)
        turns = turns_among(items)
        self.counts["excluded"] += (excluded := sum(t.place not in write.placed for t in turns))
        write.admit(self.is_history)  # Intake is the slow part, and needs no lock.
        kept: list[intake.Admission] = []
        if write.has_news():
            self.make_way()
            with store.transaction():
                write.refresh()
                kept = write.keep_turns()
                write.keep_actions()
                corrected = write.supersede()
            self.counts["corrected"] += corrected
        self.sessions.update(str(each.entry.evidence.session) for each in kept)
        self.counts.update(
            turns=len(kept),
            duplicates=max(len(turns) - excluded - len(write.admissions), 0),
            withheld=sum(each.entry.is_withheld for each in kept),
            scrubbed=sum(len(each.removed) for each in kept),
        )


class _Write:
    """One write's items, by evidence id. Only `admit` and `has_news` need no lock."""

    def __init__(self, runtime: Runtime, defaults: Defaults, items: list[Item]) -> None:
        self._runtime, self._store, self._defaults = runtime, runtime.store, defaults
        entries = [item.turn if isinstance(item, Boilerplate) else item for item in items]
        self._threads = {entry.place for entry in entries}
        self.placed = Placer(runtime, defaults).place(entry.place for entry in entries)
        self._turns: dict[str, Turn] = {}
        self._results: dict[str, Result] = {}
        self._boilerplate: set[str] = set()
        self._added: dict[str, Evidence] = {}
        self._replaced: dict[str, list[str]] = {}  # For a turn, the rows that it corrects.
        self._parents: dict[str, str] = {}  # A failure's call, or a part's whole turn.
        for item, entry in zip(items, entries, strict=True):
            if placement := self.placed.get(entry.place):
                self._note(entry, placement, isinstance(item, Boilerplate))
        self._look_up()
        self._fresh = {id: turn for id, turn in self._turns.items() if self._is_wanted(id)}
        self.admissions: list[intake.Admission] = []
        self._admitted_actions: dict[str, StoredAction] = {}

    def admit(self, is_history: Callable[[Turn], bool]) -> None:
        drafts = [self._draft(id, turn, is_history(turn)) for id, turn in self._fresh.items()]
        self.admissions = intake.admit(self._runtime, drafts) if drafts else []
        rows = {each.entry.evidence.id: each.entry.evidence for each in self.admissions}
        checkouts = Checkouts(self._defaults.cwd)
        for id, turn in self._turns.items():
            if not (turn.call or turn.typed) or id in self._stored_actions:
                continue
            row = rows.get(id) or self._rows.get(id)
            if row and (action := checkouts.action_of(turn)) != StoredAction():
                self._admitted_actions[id] = admit_action(self._runtime, row, action)

    def has_news(self) -> bool:
        has_ended = any(self._ended(id, old) != old for id, old in self._stored_actions.items())
        return bool(self.admissions or self._admitted_actions or has_ended or self._corrections())

    def refresh(self) -> None:
        """While intake ran, a turn may have been stored, forgotten or kept out."""
        self.placed = Placer(self._runtime, self._defaults).place(self._threads)
        if self._version != self._current_version():
            self._look_up()

    def keep_turns(self) -> list[intake.Admission]:
        # Nothing is left of a turn that was all inside <private>.
        kept = [each for each in self.admissions if each.entry.evidence.content]
        kept = [each for each in kept if self._is_wanted(each.entry.evidence.id)]
        intake.keep(self._store, kept)
        self._added = {each.entry.evidence.id: each.entry.evidence for each in kept}
        return kept

    def keep_actions(self) -> None:
        added, changed = {}, {}
        for id, action in (self._admitted_actions | self._stored_actions).items():
            action = self._ended(id, action)
            if id in self._added:
                added[self._added[id].number] = action
            elif self._state(id) == "active" and action != self._stored_actions.get(id):
                changed[self._numbers[id]] = action
        table = Actions(self._store.database)
        table.add(added)
        if changed:
            table.replace(changed)
            self._store.evidence.note_change(list(changed), "action")
            self._tag_outcomes(changed)

    def supersede(self) -> int:
        corrections, now = self._corrections(), datetime.now(UTC)
        for old, new in corrections.items():
            self._store.evidence.update([self._numbers[old]], state="superseded", superseded_by=new)
        events = [Event(old, now, "superseded", "capture", CORRECTION) for old in corrections]
        self._store.history.record(events)
        return len(corrections)

    def _note(self, entry: Turn | Result, placement: Placement, is_boilerplate: bool) -> None:
        if isinstance(entry, Result):
            self._results[placement.id_of(entry.call)] = entry
            return
        self._turns.setdefault(id := placement.id_of(entry.key), entry)
        if entry.replaces:
            self._replaced[id] = [placement.id_of(key) for key in entry.replaces]
        if parent := entry.result_of if entry.is_failure else entry.part_of:
            self._parents[id] = placement.id_of(parent)
        if is_boilerplate:
            self._boilerplate.add(id)

    def _look_up(self) -> None:
        store = self._store
        replaced = [old for olds in self._replaced.values() for old in olds]
        ids = {*self._turns, *self._results, *replaced, *self._parents.values()}
        self._numbers = Captures(store.database).numbers_among(ids)
        self._states = {id: store.catalog.label("state", n) for id, n in self._numbers.items()}
        actions = Actions(store.database).of(self._numbers.values()) if self._numbers else {}
        self._stored_actions = {id: actions[n] for id, n in self._numbers.items() if n in actions}
        lacking = [id for id, turn in self._turns.items() if turn.call or turn.typed]
        needed = {*replaced, *(id for id in lacking if id not in self._stored_actions)}
        rows = store.evidence.fetch(self._numbers[i] for i in needed if self._state(i) == "active")
        self._rows = {row.id: row for row in rows}
        self._version = self._current_version()

    def _current_version(self) -> tuple[int, int]:
        return len(self._store.catalog.rows), self._store.revisions.position

    def _state(self, id: str) -> str | None:
        return "active" if id in self._added else self._states.get(id)

    def _is_forgotten(self, id: str) -> bool:
        """A tombstone from another machine may name a row that this store never held."""
        has_tombstone = id in self._store.tombstones.standing.by_evidence
        return has_tombstone or self._state(id) in ("forgotten", "purged")

    def _is_wanted(self, id: str) -> bool:
        turn, replaced = self._turns[id], self._replaced.get(id, [])
        if id in self._numbers or turn.place not in self.placed:
            return False
        if id in self._boilerplate:
            return any(self._state(old) == "active" for old in replaced)
        parent = self._parents.get(id, "")
        if turn.is_failure:
            has_call = parent in self._turns or parent in self._numbers
            return has_call and not self._is_forgotten(parent)
        if parent and (parent in self._numbers or self._is_forgotten(parent)):
            return False  # The first release stored it whole.
        return not any(map(self._is_forgotten, replaced))

    def _corrections(self) -> dict[str, str]:
        """Each wrongly stored row, with its successor. The typed part comes last, and so wins."""
        stored = {new: olds for new, olds in self._replaced.items() if self._state(new)}
        return {old: new for new, olds in stored.items() for old in olds if old in self._rows}

    def _ended(self, id: str, action: StoredAction) -> StoredAction:
        result = self._results.get(id)
        if not (result and result.outcome != "unknown" and result.place in self.placed):
            return action
        id_of = self.placed[result.place].id_of
        if result.todo_id and len(action.todos) == 1:
            action = replace(action, todos=((*action.todos[0][:2], result.todo_id),))
        return replace(
            action,
            outcome=result.outcome,
            exit_code=result.exit_code,
            failure=id_of(result.failure) if result.failure else None,
            feedback=id_of(result.feedback) if result.feedback else None,
            commit_hash=result.commit or None,
        )

    def _tag_outcomes(self, changed: dict[int, StoredAction]) -> None:
        for row in self._store.evidence.fetch(
            number for number, action in changed.items() if action.outcome in TAGGED_OUTCOMES
        ):
            if (outcome := changed[row.number].outcome) not in row.tags:
                others = [tag for tag in row.tags if tag not in TAGGED_OUTCOMES]
                self._store.evidence.update([row.number], tags=[*others, outcome])

    def _draft(self, id: str, turn: Turn, is_history: bool) -> Evidence:
        now, placement = datetime.now(UTC), self.placed[turn.place]
        draft = Evidence(
            id=id,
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
            imported=is_history,
        )
        if turn.role == "tool":
            draft.importance = TOOL_CALL_IMPORTANCE
        if turn.is_failure:  # Scrubbed before it is cut: half a credential would go unnoticed.
            draft.type, draft.content = FAILURE, excerpt(intake.clean(self._runtime, turn.text))
        if (result := self._results.get(id)) and result.outcome in TAGGED_OUTCOMES:
            draft.tags = [result.outcome]
        if old := next(filter(None, map(self._rows.get, self._replaced.get(id, ()))), None):
            draft.supersedes, draft.imported = old.id, old.imported
            draft.occurred_at = turn.time or old.occurred_at
        return draft
