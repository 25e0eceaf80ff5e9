"""Which of a row's passages are withheld, and why: decided at intake, and as things change."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import lru_cache

from signet_mcp.memory.forgotten_wording import Repetition, find_forgotten, labels_of
from signet_mcp.safety.policy import scan
from signet_store.records import Evidence, Passage
from signet_store.store import Store

FORGOTTEN = "forgotten"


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
