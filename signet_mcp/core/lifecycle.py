"""Changing a row's annotations or lifecycle: who may, and the record that each change leaves."""

from collections.abc import Sequence
from typing import Unpack

from signet_mcp.core.intake import clean_note
from signet_mcp.core.operation import Call, Caller
from signet_mcp.core.visibility import author_of, is_colleagues
from signet_mcp.errors import SignetError
from signet_store.evidence import Changes
from signet_store.forgetting import superseded_by
from signet_store.history import Event
from signet_store.records import Evidence
from signet_store.store import Store


def require_person(call: Call, action: str) -> None:
    if not call.caller.person:
        raise SignetError(
            f"Only a person can {action}. Ask the user to run this command at a terminal."
        )


def reaches_all_agents(caller: Caller) -> bool:
    """Whether an erasure or an export may cover the whole store, rather than one agent's."""
    return caller.role in ("admin", "person") and not caller.is_remote


def may_retire(call: Call, evidence: Evidence) -> bool:
    return call.caller.person or (evidence.agent == call.caller.agent and not evidence.pinned)


def require_owner(call: Call, evidence: Evidence) -> None:
    if not call.caller.person and evidence.agent != call.caller.agent:
        raise SignetError(
            f"{evidence.id} belongs to the agent {evidence.agent}. "
            "Only that agent, or a person at a terminal, can change it."
        )


def require_author(call: Call, evidence: Evidence) -> None:
    """Not even a person may put words in a colleague's mouth."""
    if is_colleagues(call.store, call.caller.agent, evidence):
        raise SignetError(
            f"{evidence.id} is {author_of(call.store, evidence)}'s, and only they can change it. "
            "Save your own memory beside it."
        )


def require_may_retire(call: Call, evidence: Evidence, command: str) -> None:
    """Unpinning and replacing count too, or a pin would stop nothing."""
    require_owner(call, evidence)
    if evidence.pinned and not call.caller.person:
        raise SignetError(
            f"{evidence.id} is pinned, so only a person can forget, replace or unpin it. "
            f"Ask the user to run `signet {command} {evidence.id}` at a terminal."
        )


def require_current(store: Store, evidence: Evidence) -> None:
    if evidence.state == "superseded":
        raise SignetError(
            f"{evidence.id} was superseded by {successor_of(store, evidence)}. Use that id."
        )
    if evidence.state != "active":
        raise SignetError(f"{evidence.id} was forgotten, so it cannot be changed.")


def change(
    call: Call, evidence: Evidence, event: str, reason: str | None, **changes: Unpack[Changes]
) -> None:
    call.store.evidence.update([evidence.number], **changes)
    shown = {k: v for k, v in changes.items() if k not in ("state", "forgotten_at")}
    detail = ", ".join(f"{name}: {value}" for name, value in shown.items())
    record(call, evidence, event, reason, detail or None)


def record(
    call: Call, evidence: Evidence, event: str, reason: str | None, detail: str | None = None
) -> None:
    record_all(call, [evidence], event, reason, detail)


def record_all(
    call: Call, rows: Sequence[Evidence], event: str, reason: str | None, detail: str | None = None
) -> None:
    """For rows of one scope, such as a session's."""
    reason, actor = clean_note(call.runtime, next(iter(rows), None), reason), call.caller.actor
    events = [Event(row.id, call.now, event, actor, reason, detail) for row in rows]
    call.store.history.record(events)


def versions_of(store: Store, evidence: Evidence) -> list[Evidence]:
    """The chain of corrections that a row is part of, oldest first."""
    chain = {evidence.id: evidence}
    first = last = evidence
    while (earlier := _unseen(store, first.supersedes, chain)) is not None:
        chain, first = {earlier.id: earlier} | chain, earlier
    while (later := _unseen(store, last.superseded_by, chain)) is not None:
        chain[later.id] = last = later
    return list(chain.values())


def earlier_versions(store: Store, rows: Sequence[Evidence]) -> list[Evidence]:
    """Every row that these replaced, directly or not, nearest first."""
    seen, earlier = {row.id for row in rows}, list[Evidence]()
    while rows:
        ids = superseded_by(store.database, [row.id for row in rows])
        ids += [row.supersedes for row in rows if row.supersedes]
        rows = list(store.evidence.find_all(set(ids) - seen).values())
        seen.update(ids)
        earlier += rows
    return earlier


def successor_of(store: Store, evidence: Evidence) -> str | None:
    """The id of its latest version, which this store need not hold."""
    if evidence.superseded_by is None:
        return None
    latest = versions_of(store, evidence)[-1]
    return latest.superseded_by or latest.id


def _unseen(store: Store, evidence_id: str | None, seen: dict[str, Evidence]) -> Evidence | None:
    return store.evidence.find(evidence_id) if evidence_id and evidence_id not in seen else None
