"""Ordering an erasure, on request or because a tombstone came from elsewhere.

A running leader only writes an order and steps down. The next one carries the order out before it
opens the store, so no cache outlives an erasure, and one that a crash cut short is finished.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.activity import StepDownForErasure
from signet_mcp.core.feature import Feature
from signet_mcp.core.lifecycle import change, record, require_may_retire
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import fingerprint_of, labels_of, repeats_in_scope, tombstone_for
from signet_mcp.core.visibility import find_in_scope
from signet_mcp.core.withholding import recheck, release, start_rescan
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.erase_files import (
    FAILED,
    Eraser,
    ErasureOutcome,
    Order,
    order_file,
    outcome_file,
    read_order,
    write_order,
)
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted
from signet_store.erasing import JUST_ERASED
from signet_store.records import Evidence
from signet_store.tombstones import Tombstone

OUT_OF_REACH = [
    "the harness's own transcripts, and any source document that holds the wording",
    "git history, other machines, and exports or backups outside the workspace",
    "the disk's free blocks and snapshots",
]


class EraseRequest(Request):
    ids: args.Ids = Field(min_length=1)
    reason: args.Sentence


class Erased(ErasureOutcome, Reply):
    out_of_reach: list[str] = OUT_OF_REACH

    def text(self) -> str:
        places = f"{counted(self.other_rows, 'other row')} and {counted(self.backups, 'backup')}"
        return "\n".join(
            [
                f"Erased {', '.join(self.ids)} from the store, its indexes, {places}.",
                "Signet cannot reach:",
                *(f"  {place}" for place in (*self.left, *self.out_of_reach)),
            ]
        )


class ErasureFailure:
    """The first call after a failure reports it, and the second tries again."""

    def __init__(self) -> None:
        self.is_reported = False


@operation("memory_erase", "free", "agent")
def erase_memories(
    call: Call, request: EraseRequest, keywords: Keywords, failure: ErasureFailure
) -> Erased:
    """Answered twice: the first leader writes the order, and the next reports on it."""
    runtime, ids = call.runtime, list(dict.fromkeys(request.ids))
    runtime.require_unfrozen()
    with call.store.lock:
        rows = [find_in_scope(call, evidence_id) for evidence_id in ids]
        if FAILED in runtime.troubles and not failure.is_reported:
            failure.is_reported = True
            raise SignetError(runtime.troubles[FAILED])
        if not (outcome := _take_outcome(call, ids)):
            _order(call, rows, request.reason)
            runtime.activity.step_down_for_erasure()
            raise StepDownForErasure
    # The index went too. This call may wait for its rebuilding; the next search may not.
    while keywords.catch_up():
        pass
    return Erased(**outcome.model_dump())


def _take_outcome(call: Call, ids: list[str]) -> ErasureOutcome | None:
    path = outcome_file(call.runtime.workspace)
    if not path.is_file() or order_file(call.runtime.workspace).exists():
        return None
    outcome = ErasureOutcome.model_validate_json(path.read_bytes())
    if not set(ids) <= set(outcome.ids):
        return None
    path.unlink()
    return outcome


def _order(call: Call, rows: list[Evidence], reason: str) -> None:
    order = read_order(call.runtime.workspace) or Order()
    for row in rows:
        require_may_retire(call, row, "forget --erase")
        order.ids.append(row.id)
        if row.state != "purged":
            order.texts.append(row.content)
        elif tombstone := call.store.tombstones.standing.by_evidence.get(row.id):
            order.fingerprints.append((tombstone.salt, fingerprint_of(tombstone)))
    order.ids = list(dict.fromkeys(order.ids))
    _require_no_pin_is_touched(call, Eraser(order))
    # In this order, a crash loses neither the tombstones nor the text that is to be looked for.
    with call.store.transaction():
        _write_tombstones(call, rows, reason)
    write_order(call.runtime.workspace, order)
    call.store.evidence.purge([row.number for row in rows])


def _require_no_pin_is_touched(call: Call, eraser: Eraser) -> None:
    catalog = call.store.catalog
    pinned = catalog.rows["pinned"] & catalog.where("state", "active")
    for row in [] if call.caller.person else call.store.evidence.fetch(pinned.nonzero()[0]):
        is_touched = eraser.in_evidence(row.content) != row.content
        if is_touched or any(eraser.in_derived(label) != label for label in labels_of(row)):
            raise SignetError(
                "A pinned memory holds the same wording, so only a person can erase it. "
                "Ask the user to run the command at a terminal."
            )


def _write_tombstones(call: Call, rows: list[Evidence], reason: str) -> None:
    store, standing = call.store, call.store.tombstones.standing.by_evidence
    whole = [row for row in rows if row.state != "purged"]
    tombstones = {row.id: standing[row.id] for row in rows if row.id in standing}
    tombstones |= {row.id: tombstone_for(store, row, call.now) for row in whole}
    store.tombstones.save(
        [replace(each, erased=True, changed_at=call.now) for each in tombstones.values()]
    )
    for echoes in repeats_in_scope(store, whole, call.now).values():
        for echo in echoes:
            recheck(store, echo)
    for row in whole:
        if row.state != "forgotten":
            change(call, row, "forgotten", reason, state="forgotten", forgotten_at=call.now)
    for row in rows:
        record(call, row, "erased", reason)


@contextmanager
def _releasing(runtime: Runtime) -> Iterator[None]:
    """What surrounded erased wording can be delivered again."""
    store = runtime.store
    if store.meta.get(JUST_ERASED):
        with store.transaction():
            release(store)
            store.meta.set(JUST_ERASED, "")
    yield


ERASURE = Feature(operations=[erase_memories], services=[_releasing])


def adopt_tombstones(runtime: Runtime, foreign: Iterable[Tombstone]) -> list[Tombstone]:
    """Keep the later state of each, and return those that were news.

    Their wording is withheld at once. Erased wording leaves the disk when the next leader starts.
    """
    store = runtime.store
    with store.transaction():
        known = {each.evidence: each.changed_at for each in store.tombstones.all()}
        latest = {each.evidence: each for each in sorted(foreign, key=lambda t: t.changed_at)}
        news = [t for id_, t in latest.items() if id_ not in known or t.changed_at > known[id_]]
        if erased := [each for each in news if each.erased and not each.lifted]:
            order = read_order(runtime.workspace) or Order()
            order.ids += [each.evidence for each in erased]
            order.fingerprints += [(each.salt, fingerprint_of(each)) for each in erased]
            write_order(runtime.workspace, order)
        if news:
            store.tombstones.save(news)
            start_rescan(runtime)
    return news


def step_down_to_erase(runtime: Runtime) -> None:
    """An erasure that has arrived is carried out by the next leader, before it opens the store."""
    if order_file(runtime.workspace).exists() and FAILED not in runtime.troubles:
        runtime.activity.step_down_for_erasure()
