"""Forgetting a whole session: what is stored of it, and whatever it says from now on.

The work is a task in the store, done a slice to a transaction, so other calls are answered
meanwhile and a job finishes what a kill cut short. First the turns change state. Then one pass over
the other rows withholds, or releases, those that repeat the turns.
"""

import time
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Job
from signet_mcp.core.intake import clean_note
from signet_mcp.core.lifecycle import record_all, require_may_retire, require_owner
from signet_mcp.core.operation import Call, Caller, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import find_forgotten, tombstone_for
from signet_mcp.core.visibility import in_scope, viewer_of
from signet_mcp.core.withholding import lift, recheck
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.forget import plan_tombstones, withheld_notes, write_tombstones
from signet_mcp.safety.fingerprints import MIN_WORDS
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted
from signet_store.catalog import Mask
from signet_store.forgetting import SessionTasks, turns_from
from signet_store.records import Evidence, State
from signet_store.sessions import Captures
from signet_store.store import Store
from signet_store.tombstones import TICK

SLICE_ROWS, SLICE_CHARACTERS = 100, 100_000
# Up to this many turns, searching the store for each is cheaper than reading every other row.
FEW_TURNS = 32

Outcome = Literal["forgotten", "recovered"]
STATES_BEFORE: dict[Outcome, tuple[State, ...]] = {
    "forgotten": ("active", "superseded"),
    "recovered": ("forgotten",),
}


class SessionRequest(Request):
    session_key: args.Name
    reason: args.Sentence
    # Reply after this long with what remains, rather than when all is done.
    seconds: float | None = Field(None, ge=0, le=10)
    resume: bool = False  # Go on from such a reply.


class SessionChanged(Reply):
    session_key: str
    status: Outcome
    turns: int
    warnings: list[str]
    remaining: int = 0  # Rows still to be changed or checked.

    def text(self) -> str:
        turns = f"{counted(self.turns, 'turn')} of session {self.session_key}"
        if self.remaining:
            doing = "Recovering" if self.status == "recovered" else "Forgetting"
            return f"{doing} {turns}: {counted(self.remaining, 'row')} to go"
        if self.status == "recovered":
            return f"Recovered {turns}."
        undo = f"`signet recover --session {self.session_key}` undoes it for 30 days."
        return "\n".join(
            [f"Forgot {turns}; no more of it will be captured. {undo}", *self.warnings]
        )


class Task(BaseModel, defer_build=True):
    session_key: str
    outcome: Outcome
    agent: str
    harness: str | None
    person: bool
    reason: str | None
    started_at: datetime
    turns: int
    turns_left: int
    stage: Literal["turns", "repeats", "done"] = "turns"
    position: int = 0  # The first row that this stage has not looked at.
    is_small: bool = False
    repeats: int = 0
    warnings: list[str] = Field(default_factory=list)

    def call(self, runtime: Runtime) -> Call:
        return Call(runtime, Caller(self.agent, "", self.harness, self.person), self.started_at)


@operation("session_forget", "free", "agent")
def forget_session(call: Call, request: SessionRequest) -> SessionChanged:
    return _run(call, request, "forgotten")


@operation("session_recover", "free", "agent")
def recover_session(call: Call, request: SessionRequest) -> SessionChanged:
    return _run(call, request, "recovered")


def _continue_tasks(runtime: Runtime) -> bool:
    with runtime.store.lock:
        unfinished = [key for key, task in _load(runtime.store).items() if task.stage != "done"]
        # Only in a lull: a call may be doing the same task, and making way for others meanwhile.
        if unfinished and not runtime.activity.is_answering:
            _advance(runtime, unfinished[0])
    return bool(unfinished)


SESSION_TASKS = Job("session_tasks", _continue_tasks, interval=600)


def _run(call: Call, request: SessionRequest, outcome: Outcome) -> SessionChanged:
    runtime, store = call.runtime, call.store
    key, began = f"{call.caller.agent}/{request.session_key}", time.monotonic()
    runtime.require_unfrozen()
    with store.transaction():
        task = _load(store).get(key)
        is_under_way = task is not None and task.stage != "done"
        if not (task and task.outcome == outcome and (is_under_way or request.resume)):
            task = _begin(call, request, outcome, takes_over=is_under_way)
            SessionTasks(store.database).save(key, task.model_dump_json())
    while True:
        with store.lock:
            # Another call for the same session may have seen the task to its end.
            task = _advance(runtime, key) or task.model_copy(update={"stage": "done"})
            if task.outcome != outcome:
                raise SignetError(f"Another call has {task.outcome} the session meanwhile.")
            if task.stage == "done":
                SessionTasks(store.database).remove(key)
                return _reply(store, task)
            if request.seconds is not None and time.monotonic() - began >= request.seconds:
                runtime.wake(SESSION_TASKS.name)  # In case the caller does not come back.
                return _reply(store, task)
        runtime.activity.yield_to_others()


def _load(store: Store) -> dict[str, Task]:
    saved = SessionTasks(store.database).all()
    return {key: Task.model_validate_json(task) for key, task in saved.items()}


def _begin(call: Call, request: SessionRequest, outcome: Outcome, *, takes_over: bool) -> Task:
    store, catalog = call.store, call.store.catalog
    turns = np.zeros(len(catalog.rows), np.bool_)
    turns[Captures(store.database).turns_of(request.session_key)] = True
    turns &= in_scope(catalog, viewer_of(call, all_projects=True))
    if not turns.any():
        raise SignetError(
            f"No session has the key {request.session_key!r}. `signet sessions` finds keys."
        )
    _require_allowed(call, turns, outcome)
    changing = int(np.count_nonzero(turns & catalog.where("state", *STATES_BEFORE[outcome])))
    state_after = "forgotten" if outcome == "forgotten" else "active"
    already = int(np.count_nonzero(turns & catalog.where("state", state_after)))
    was_decided = _decide(call, turns, forgotten=outcome == "forgotten")
    if outcome == "recovered" and not changing and not (was_decided and already):
        raise SignetError(
            f"Session {request.session_key} has no turn that was forgotten in the last 30 days, "
            "so there is nothing to recover."
        )
    [first] = store.evidence.fetch([int(turns.argmax())])
    return Task(
        session_key=request.session_key,
        outcome=outcome,
        agent=call.caller.agent,
        harness=call.caller.harness,
        person=call.caller.person,
        reason=clean_note(call.runtime, first, request.reason),
        started_at=call.now,
        turns=changing or already,  # A retry reports what the first call did.
        turns_left=changing,
        stage="turns" if changing or takes_over else "done",
        position=first.number,
        is_small=outcome == "forgotten" and changing <= FEW_TURNS and not takes_over,
    )


def _require_allowed(call: Call, turns: Mask, outcome: Outcome) -> None:
    catalog = call.store.catalog
    for doubtful in (~catalog.where("agent", call.caller.agent), catalog.rows.flag("pinned")):
        for turn in call.store.evidence.fetch(np.flatnonzero(turns & doubtful)[:1]):
            if outcome == "forgotten":
                require_may_retire(call, turn, "forget")
            else:
                require_owner(call, turn)


def _decide(call: Call, turns: Mask, *, forgotten: bool) -> bool:
    """Keep the conversations out of capture, or let them in. Returns whether any was before."""
    captures, catalog, was_decided = Captures(call.store.database), call.store.catalog, False
    sessions = (
        catalog.labels["session"].names[n] for n in np.unique(catalog.rows["session"][turns])
    )
    for conversation in {str(session).partition("/")[0] for session in sessions}:
        known, at = captures.conversation(conversation), call.now
        if known and known.decided_at:  # It may have been decided on a faster clock.
            at, was_decided = max(at, known.decided_at + TICK), True
        captures.decide(conversation, forgotten=forgotten, at=at)
    return was_decided


def _advance(runtime: Runtime, key: str) -> Task | None:
    """Do one slice, and commit it together with the task's new position."""
    with runtime.store.transaction():
        task = _load(runtime.store).get(key)
        if task and task.stage != "done":
            (_change_turns if task.stage == "turns" else _check_repeats)(task.call(runtime), task)
            SessionTasks(runtime.store.database).save(key, task.model_dump_json())
    return task


def _change_turns(call: Call, task: Task) -> None:
    store = call.store
    numbers = _fitting(
        store, turns_from(store.database, task.session_key, task.position, SLICE_ROWS)
    )
    if not numbers:
        task.stage, task.position, task.turns_left = "done" if task.is_small else "repeats", 0, 0
        return
    wanted = in_scope(store.catalog, viewer_of(call, all_projects=True))
    wanted &= store.catalog.where("state", *STATES_BEFORE[task.outcome])
    task.position = numbers[-1] + 1
    if turns := store.evidence.fetch(number for number in numbers if wanted[number]):
        (_forget if task.outcome == "forgotten" else _recover)(call, task, turns)
        record_all(call, turns, task.outcome, task.reason)
        task.turns_left -= len(turns)
        task.turns -= sum(bool(turn.superseded_by) for turn in turns)  # Each counts once.


def _forget(call: Call, task: Task, turns: list[Evidence]) -> None:
    store = call.store
    store.evidence.update([t.number for t in turns], state="forgotten", forgotten_at=call.now)
    # A tombstone for "yes" or for a tool call would hide the same line in every other session.
    active = [turn for turn in turns if turn.state == "active"]
    worded = [t for t in active if t.role != "tool" and len(t.content.split()) >= MIN_WORDS]
    distinct = list({(t.agent, t.project, t.content): t for t in worded}.values())
    if task.is_small:
        task.warnings += write_tombstones(call, distinct)
        return
    pinned = store.catalog.rows.flag("pinned") & store.catalog.where("state", "active")
    plan = plan_tombstones(call, distinct, np.flatnonzero(pinned).tolist())
    store.tombstones.save([tombstone_for(store, turn, call.now) for turn in plan.rows])
    store.reviews.rechecked.clear()  # Until the second stage, repeats are caught on delivery.
    task.warnings += plan.warnings


def _recover(call: Call, task: Task, turns: list[Evidence]) -> None:
    """Tombstones of later turns may withhold these, which the second stage undoes."""
    lift(call.store, [turn.id for turn in turns], call.now)
    for turn in turns:
        recheck(call.store, turn)
    if current := [turn.number for turn in turns if not turn.superseded_by]:
        call.store.evidence.update(current, state="active", forgotten_at=None)
    if corrected := [turn.number for turn in turns if turn.superseded_by]:
        call.store.evidence.update(corrected, state="superseded", forgotten_at=None)


def _check_repeats(call: Call, task: Task) -> None:
    store = call.store
    if not (numbers := _fitting(store, _rows_to_check(store, task)[:SLICE_ROWS].tolist())):
        task.stage = "done"
        return
    for row in store.evidence.fetch(numbers):
        if task.outcome == "recovered":
            recheck(store, row)
        elif any(each.tombstone.changed_at >= call.now for each in find_forgotten(store, row)):
            recheck(store, row)
            task.repeats += 1
    task.position = numbers[-1] + 1


def _rows_to_check(store: Store, task: Task) -> NDArray[np.intp]:
    catalog = store.catalog
    rows = catalog.where("state", "active", "superseded")
    if task.outcome == "recovered":
        withheld = np.zeros_like(rows)
        withheld[catalog.passages["evidence"][catalog.passages.flag("withheld")]] = True
        rows &= withheld
    return task.position + np.flatnonzero(rows[task.position :])


def _fitting(store: Store, numbers: list[int]) -> list[int]:
    """As many of the rows as a slice has room for, and at least one."""
    catalog, total, fitting = store.catalog, 0, []
    for number in numbers:
        fitting.append(number)
        total += int(catalog.passages["stop"][catalog.passages_of(number).stop - 1])
        if total > SLICE_CHARACTERS:
            break
    return fitting


def _reply(store: Store, task: Task) -> SessionChanged:
    remaining = task.turns_left if task.stage == "turns" else len(_rows_to_check(store, task))
    return SessionChanged(
        session_key=task.session_key,
        status=task.outcome,
        turns=task.turns,
        warnings=[*task.warnings, *withheld_notes(task.repeats)],
        remaining=0 if task.stage == "done" else max(remaining, 1),
    )
