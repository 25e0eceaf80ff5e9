"""Which of a row's passages are withheld, and why: decided at intake, and as things change."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.tombstones import Repetition, fetch_in_batches, find_forgotten, labels_of
from signet_mcp.safety.policy import POLICY_VERSION, scan
from signet_store.records import Evidence, Passage
from signet_store.store import Store

FORGOTTEN = "forgotten"
SLICE = 100
PROGRESS = "rescan"  # A key of `meta`.


def judge(
    evidence: Evidence, passages: list[Passage], repetitions: Sequence[Repetition]
) -> list[Passage]:
    """Give each of the row's passages the reasons, if any, to withhold it."""
    faults: list[tuple[str, int, int]] = [*scan(evidence.content)]
    faults += [(FORGOTTEN, start, stop) for _, start, stop in repetitions]
    # Labels travel with every part of the row, so a fault in one withholds it whole.
    everywhere = {reason for label in labels_of(evidence) for reason in _reasons_against(label)}
    if faults or everywhere:
        reasons: list[set[str]] = [set(everywhere) for _ in passages]
        starts = [passage.start for passage in passages]
        for reason, start, stop in faults:
            for index in range(bisect_right(starts, start) - 1, bisect_left(starts, stop)):
                reasons[index].add(reason)
        for passage, found in zip(passages, reasons, strict=True):
            passage.withheld_for = sorted(found)
    return passages


def recheck(store: Store, evidence: Evidence) -> bool:
    """Judge a stored row by today's policy, tombstones and reviews. Hold the store's lock.

    Returns whether any of it is withheld.
    """
    if evidence.state == "purged":
        return False
    passages = judge(evidence, _passages(store, evidence), find_forgotten(store, evidence))
    if (review := store.reviews.find(evidence.id)) and review.approved:
        for passage in passages:
            passage.withheld_for = [r for r in passage.withheld_for if r not in review.reasons]
    is_withheld = any(passage.withheld_for for passage in passages)
    was_withheld = store.catalog.passages["withheld"][store.catalog.passages_of(evidence.number)]
    if is_withheld or was_withheld.any():
        store.evidence.withhold(evidence.number, passages)
    return is_withheld


def recheck_once(store: Store, evidence: Evidence) -> bool:
    """The scan on the way out, for a row that this process has not yet delivered."""
    with store.lock:
        if evidence.number in store.reviews.rechecked:
            return False
        is_withheld = recheck(store, evidence)
        store.database.on_commit(lambda: store.reviews.rechecked.add(evidence.number))
        return is_withheld


@lru_cache(maxsize=64)  # A session's turns all have the same few.
def _reasons_against(label: str) -> frozenset[str]:
    return frozenset(finding.reason for finding in scan(label))


def _passages(store: Store, evidence: Evidence) -> list[Passage]:
    columns, own = store.catalog.passages, store.catalog.passages_of(evidence.number)
    spans = zip(*(columns[name][own].tolist() for name in ("start", "stop", "hint")), strict=True)
    return [Passage(start=start, stop=stop, hint=hint) for start, stop, hint in spans]


def rows_to_rescan(store: Store) -> range:
    """Hold the store's lock."""
    judged_under, _, position = (store.meta.get(PROGRESS) or "").partition(" at ")
    total = len(store.catalog.rows)
    if judged_under != _conditions(store):
        return range(total)
    return range(int(position or total), total)


def rescan(runtime: Runtime) -> bool:
    store = runtime.store
    with store.lock:
        remaining = rows_to_rescan(store)
        rest = remaining[SLICE:]
        progress = _conditions(store) + (f" at {rest.start}" if rest else "")
        if progress != store.meta.get(PROGRESS):
            with store.transaction():
                for row in store.evidence.fetch(remaining[:SLICE]):
                    recheck(store, row)
                store.meta.set(PROGRESS, progress)
    return bool(rest)


def start_rescan(runtime: Runtime) -> None:
    """Until the job has come to a row, the scan on the way out covers it."""
    runtime.store.meta.set(PROGRESS, "")
    runtime.store.reviews.rechecked.clear()
    runtime.wake("rescan")


def _conditions(store: Store) -> str:
    """A merge of projects brings rows under tombstones."""
    merges = sum(len(project.merged_ids) for project in store.projects.all())
    return f"policy {POLICY_VERSION}, {merges} merges"


def lift(store: Store, evidence_ids: Sequence[str], now: datetime) -> None:
    """Lift these rows' tombstones. `release` then frees what only they withheld."""
    standing = store.tombstones.standing.by_evidence
    tombstones = [standing[each] for each in evidence_ids if each in standing]
    store.tombstones.save([replace(each, lifted=True, changed_at=now) for each in tombstones])


def release(store: Store) -> None:
    """Judge again whatever is withheld as forgotten."""
    held = [number for number, _, reasons in store.reviews.withheld() if FORGOTTEN in reasons]
    for row in fetch_in_batches(store, held):
        recheck(store, row)
