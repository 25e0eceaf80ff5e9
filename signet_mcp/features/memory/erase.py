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
from signet_mcp.core.lifecycle import (
    change,
    earlier_versions,
    reaches_all_agents,
    record,
    require_may_retire,
)
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import fingerprint_of, labels_of, repeats_in_scope, tombstone_for
from signet_mcp.core.visibility import find_in_scope, in_scope, viewer_of
from signet_mcp.core.withholding import recheck, release, start_rescan
from signet_mcp.errors import SignetError
from signet_mcp.features.memory.erase_files import FAILED
from signet_mcp.features.memory.eraser import (
    Eraser,
    ErasureOutcome,
    Order,
    order_file,
    outcome_file,
    read_order,
    write_order,
)
from signet_mcp.features.memory.forget import Versions, versions_to_forget
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.safety.fingerprints import fingerprint
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted
from signet_store.erasing import JUST_ERASED, redactions
from signet_store.records import Evidence
from signet_store.tombstones import Tombstone

OUT_OF_REACH = [
    "the harness's own transcripts, and any source document that holds the wording",
    "git history, other machines, and exports or backups outside the workspace",
    "the disk's free blocks and snapshots",
]
OTHER_AGENTS = "other agents' text: a person at a terminal can erase the wording there too"
MOST_IDS_SHOWN = 50


class EraseRequest(Request):
    ids: args.Ids = Field(min_length=1)
    reason: args.Sentence


class Erased(ErasureOutcome, Reply):
    warnings: list[str]
    out_of_reach: list[str]

    def text(self) -> str:
        places = f"{counted(self.other_rows, 'other row')} and {counted(self.backups, 'backup')}"
        return "\n".join(
            [
                f"Erased {', '.join(self.ids)} from the store, its indexes, {places}.",
                *_naming("These lost the words", self.other_ids, self.other_rows),
                *self.warnings,
                "Signet cannot reach:",
                *(f"  {place}" for place in (*self.left, *self.out_of_reach)),
            ]
        )


class ErasurePreview(Reply):
    ids: list[str]
    other_rows: int
    other_ids: list[str]  # The first of those that the caller may know of.
    warnings: list[str]

    def text(self) -> str:
        others = counted(self.other_rows, "other row")
        return "\n".join(
            [
                f"Nothing was erased. This would erase {', '.join(self.ids)}, and change {others}.",
                *_naming("These would lose the words", self.other_ids, self.other_rows),
                *self.warnings,
            ]
        )


def _naming(label: str, ids: list[str], total: int) -> list[str]:
    more = f", and {total - len(ids):,} more" if total > len(ids) else ""
    return [f"{label}: {', '.join(ids)}{more}."] if ids else []


class ErasureFailure:
    """The first call after a failure reports it, and the second tries again."""

    def __init__(self) -> None:
        self.is_reported = False


@operation("memory_erase", "free", "agent")
def erase_memories(
    call: Call, request: EraseRequest, keywords: Keywords, failure: ErasureFailure
) -> Erased:
    """Answered twice: the first leader writes the order, and the next reports on it."""
    runtime = call.runtime
    runtime.require_unfrozen()
    with call.store.lock:
        rows = _named_rows(call, request)
        if FAILED in runtime.troubles and not failure.is_reported:
            failure.is_reported = True
            raise SignetError(runtime.troubles[FAILED])
        versions = _versions_to_erase(call, rows)
        if not (outcome := _take_outcome(call, rows)):
            _order(call, rows, versions.going, request.reason)
            runtime.activity.step_down_for_erasure()
            raise StepDownForErasure
        erased = [row for row in earlier_versions(call.store, rows) if row.id in outcome.ids]
        outcome.other_ids = _known_among(call, outcome.other_ids)
    # The index went too. This call may wait for its rebuilding; the next search may not.
    while keywords.catch_up():
        pass
    return Erased(
        **outcome.model_dump(),
        warnings=Versions(erased, [*versions.going, *versions.staying]).notes("erased"),
        out_of_reach=[OTHER_AGENTS, *OUT_OF_REACH] if _only_agent(call) else OUT_OF_REACH,
    )


@operation("erase_preview", "read", "agent")
def preview_erasure(call: Call, request: EraseRequest) -> ErasurePreview:
    rows = _named_rows(call, request)
    versions = _versions_to_erase(call, rows)
    eraser = _add_rows(call, Order(), [*rows, *versions.going])
    others = [each.id for each in redactions(call.store.database, eraser)]
    return ErasurePreview(
        ids=eraser.ids,
        other_rows=len(others),
        other_ids=_known_among(call, others),
        warnings=Versions([], versions.staying).notes("erased"),
    )


def _only_agent(call: Call) -> str | None:
    return None if reaches_all_agents(call.caller) else call.caller.agent


def _named_rows(call: Call, request: EraseRequest) -> list[Evidence]:
    rows = [find_in_scope(call, evidence_id) for evidence_id in dict.fromkeys(request.ids)]
    for row in rows:
        require_may_retire(call, row, "forget --erase")
    return rows


def _versions_to_erase(call: Call, rows: list[Evidence]) -> Versions:
    """A version whose wording a current memory still holds stays: nobody asked to change that."""
    store, named = call.store, {row.id for row in rows}
    going, staying = versions_to_forget(call, rows, ("superseded", "forgotten"))
    current = store.catalog.where("kind", "memory") & store.catalog.where("state", "active")

    def is_current(version: Evidence) -> bool:
        eraser = Eraser(Order(ids=list(named), texts=[version.content]), _only_agent(call))
        return any(current[each.number] for each in redactions(store.database, eraser))

    # The same wording as a named row's is erased everywhere in any case.
    hashes = {row.content_hash for row in rows}
    kept = [row for row in going if row.content_hash not in hashes and is_current(row)]
    return Versions([row for row in going if row not in kept], [*staying, *kept])


def _known_among(call: Call, ids: list[str]) -> list[str]:
    known = in_scope(call.store.catalog, viewer_of(call, all_projects=True))
    rows = call.store.evidence.find_all(ids)
    shown = [each for each in ids if call.caller.person or known[rows[each].number]]
    return shown[:MOST_IDS_SHOWN]


def _take_outcome(call: Call, rows: list[Evidence]) -> ErasureOutcome | None:
    path = outcome_file(call.runtime.workspace)
    if not path.is_file() or order_file(call.runtime.workspace).exists():
        return None
    outcome = ErasureOutcome.model_validate_json(path.read_bytes())
    done = set(outcome.ids) - set(() if _only_agent(call) else outcome.confined)
    if not all(row.id in done and row.state == "purged" for row in rows):
        return None
    path.unlink()
    return outcome


def _order(call: Call, named: list[Evidence], earlier: list[Evidence], reason: str) -> None:
    order, rows = read_order(call.runtime.workspace) or Order(), [*named, *earlier]
    _add_rows(call, order, rows)
    # In this order, a crash loses neither the tombstones nor the text that is to be looked for.
    with call.store.transaction():
        _write_tombstones(call, rows)
        for row in rows:
            # Not an earlier version's: it may have been synced, where the named row was not.
            _record_erasure(call, row, reason if row in named else None)
    write_order(call.runtime.workspace, order)
    call.store.evidence.purge([row.number for row in rows])


def _add_rows(call: Call, order: Order, rows: list[Evidence]) -> Eraser:
    part = order.part_for(_only_agent(call))
    part.ids, part.time = list(dict.fromkeys([*part.ids, *(row.id for row in rows)])), call.now
    for row in rows:
        if row.state != "purged":
            part.texts.append(row.content)
        elif tombstone := call.store.tombstones.standing.by_evidence.get(row.id):
            part.fingerprints.append((tombstone.salt, fingerprint_of(tombstone)))
    eraser = Eraser(part, _only_agent(call))
    if not call.caller.person:
        _require_no_pin_is_touched(call, eraser)
    return eraser


def _require_no_pin_is_touched(call: Call, eraser: Eraser) -> None:
    catalog = call.store.catalog
    pinned = catalog.rows["pinned"] & catalog.where("state", "active")
    if eraser.agent:
        pinned &= catalog.where("agent", eraser.agent)
    for row in call.store.evidence.fetch(pinned.nonzero()[0]):
        is_touched = eraser.in_evidence(row.content) != row.content
        if is_touched or any(eraser.in_derived(label) != label for label in labels_of(row)):
            raise SignetError(
                "A pinned memory holds the same wording, so only a person can erase it. "
                "Ask the user to run the command at a terminal."
            )


def _write_tombstones(call: Call, rows: list[Evidence]) -> None:
    store = call.store
    store.tombstones.save([_erased_tombstone(call, row) for row in rows])
    whole = [row for row in rows if row.state != "purged"]
    for repeats in repeats_in_scope(store, whole, call.now).values():
        for repeat in repeats:
            recheck(store, repeat)


def _erased_tombstone(call: Call, row: Evidence) -> Tombstone:
    known, fresh = call.store.tombstones.find(row.id), tombstone_for(call.store, row, call.now)
    # With no wording left to guard, a lifted one still has other machines erase the row.
    base = fresh if row.state != "purged" else known or replace(fresh, lifted=True)
    was_everywhere = known is not None and known.erased and not known.confined
    confined = _only_agent(call) is not None and not was_everywhere
    return replace(base, erased=True, confined=confined, changed_at=call.now)


def _record_erasure(call: Call, row: Evidence, reason: str | None) -> None:
    if row.state in ("active", "superseded"):
        change(call, row, "forgotten", reason, state="forgotten", forgotten_at=call.now)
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


ERASURE = Feature(operations=[erase_memories, preview_erasure], services=[_releasing])


def adopt_tombstones(runtime: Runtime, foreign: Iterable[Tombstone]) -> None:
    """Merge tombstones from elsewhere into the store's.

    Their wording is withheld at once. Erased wording leaves the disk when the next leader starts.
    """
    store = runtime.store
    with store.transaction():
        merged: dict[str, Tombstone] = {}
        for each in foreign:
            known = merged.get(each.evidence) or store.tombstones.find(each.evidence)
            merged[each.evidence] = known.merged_with(each) if known else each
        news = [each for each in merged.values() if each != store.tombstones.find(each.evidence)]
        if erased := [t for t in news if _reach(t) != _reach(store.tombstones.find(t.evidence))]:
            _order_adopted(runtime, erased)
        if news:
            store.tombstones.save(news)
            start_rescan(runtime)


def _reach(tombstone: Tombstone | None) -> tuple[bool, bool] | None:
    return (tombstone.lifted, tombstone.confined) if tombstone and tombstone.erased else None


def _order_adopted(runtime: Runtime, tombstones: list[Tombstone]) -> None:
    store, order = runtime.store, read_order(runtime.workspace) or Order()
    found = store.evidence.find_all(each.evidence for each in tombstones)
    rows = {row.id: row for row in found.values() if row.state != "purged"}
    for each in tombstones:
        part = order.part_for(each.agent if each.confined else None)
        mark = (each.salt, fingerprint_of(each))
        if each.lifted:
            # The row goes, but a person has allowed its wording again, and may have saved it.
            part.fingerprints = [other for other in part.fingerprints if other != mark]
            part.texts = [text for text in part.texts if fingerprint(text, each.salt) != mark[1]]
        else:
            part.fingerprints.append(mark)
            row = rows.get(each.evidence)
            if row and fingerprint(row.content, each.salt) == mark[1]:
                part.texts.append(row.content)  # Only the text finds excerpts.
        if not each.lifted or each.evidence in rows:
            part.ids.append(each.evidence)
            part.time = each.changed_at  # So that machines record the same events.
    if order.erasers():
        write_order(runtime.workspace, order)
    if rows:
        store.evidence.purge([row.number for row in rows.values()])


def step_down_to_erase(runtime: Runtime) -> None:
    """An erasure that has arrived is carried out by the next leader, before it opens the store."""
    if order_file(runtime.workspace).exists() and FAILED not in runtime.troubles:
        runtime.activity.step_down_for_erasure()
