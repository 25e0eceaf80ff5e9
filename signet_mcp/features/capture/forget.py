"""Forgetting a whole session: what is stored of it, and whatever it says from now on."""

from datetime import timedelta
from typing import Literal

from signet_mcp import schema as args
from signet_mcp.core.lifecycle import record_all, require_may_retire, require_owner
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.visibility import in_scope, viewer_of
from signet_mcp.core.withholding import lift, recheck
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.forget import bury
from signet_mcp.safety.fingerprints import MIN_WORDS
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted
from signet_store.records import Evidence
from signet_store.sessions import Captures


class SessionRequest(Request):
    session_key: args.Name
    reason: args.Sentence


class SessionChanged(Reply):
    session_key: str
    status: Literal["forgotten", "recovered"]
    turns: int
    warnings: list[str]

    def text(self) -> str:
        turns = f"{counted(self.turns, 'turn')} of session {self.session_key}"
        if self.status == "recovered":
            return f"Recovered {turns}."
        undo = f"`signet recover --session {self.session_key}` undoes it for 30 days."
        return "\n".join(
            [f"Forgot {turns}; no more of it will be captured. {undo}", *self.warnings]
        )


@operation("session_forget", "write", "agent")
def forget_session(call: Call, request: SessionRequest) -> SessionChanged:
    turns = _turns_of(call, request.session_key)
    for turn in turns:
        require_may_retire(call, turn, "forget")
    _decide(call, turns, forgotten=True)
    current = [turn for turn in turns if turn.state in ("active", "superseded")]
    active = [turn for turn in current if turn.state == "active"]
    call.store.evidence.update(
        [t.number for t in current], state="forgotten", forgotten_at=call.now
    )
    record_all(call, current, "forgotten", request.reason)
    # A tombstone for "yes" or for a tool call would hide the same line in every other session.
    telling = [t for t in active if t.role != "tool" and len(t.content.split()) >= MIN_WORDS]
    warnings = bury(call, telling)
    return SessionChanged(
        session_key=request.session_key, status="forgotten", turns=len(active), warnings=warnings
    )


@operation("session_recover", "write", "agent")
def recover_session(call: Call, request: SessionRequest) -> SessionChanged:
    turns = _turns_of(call, request.session_key)
    for turn in turns:
        require_owner(call, turn)
    if not (forgotten := [turn for turn in turns if turn.state == "forgotten"]):
        raise SignetError(
            f"Session {request.session_key} has no turn that was forgotten in the last 30 days, "
            "so there is nothing to recover."
        )
    _decide(call, turns, forgotten=False)
    lift(call.store, [turn.id for turn in forgotten], call.now)
    for turn in forgotten:
        recheck(call.store, turn)
    active = [turn.number for turn in forgotten if not turn.superseded_by]
    call.store.evidence.update(active, state="active", forgotten_at=None)
    if corrected := [turn.number for turn in forgotten if turn.superseded_by]:
        call.store.evidence.update(corrected, state="superseded", forgotten_at=None)
    record_all(call, forgotten, "recovered", request.reason)
    return SessionChanged(
        session_key=request.session_key, status="recovered", turns=len(active), warnings=[]
    )


def _turns_of(call: Call, session_key: str) -> list[Evidence]:
    known = in_scope(call.store.catalog, viewer_of(call, all_projects=True))
    numbers = [n for n in Captures(call.store.database).turns_of(session_key) if known[n]]
    if not numbers:
        raise SignetError(f"No session has the key {session_key!r}. `signet sessions` finds keys.")
    return call.store.evidence.fetch(numbers)


def _decide(call: Call, turns: list[Evidence], *, forgotten: bool) -> None:
    captures = Captures(call.store.database)
    for conversation in {str(turn.session).partition("/")[0] for turn in turns}:
        known, at = captures.conversation(conversation), call.now
        if known and known.decided_at:  # It may have been decided on a faster clock.
            at = max(at, known.decided_at + timedelta(microseconds=1))
        captures.decide(conversation, forgotten=forgotten, at=at)
