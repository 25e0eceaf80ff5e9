"""Laying and lifting tombstones, and what each does to the rows that are already stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from signet_mcp.memory.forgotten_wording import covers, labels_of
from signet_mcp.memory.withholding import FORGOTTEN, recheck
from signet_mcp.safety.tombstones import MIN_WORDS, Tombstones, anchors, fingerprint
from signet_store.records import Evidence
from signet_store.store import Store
from signet_store.tombstones import Tombstone
from signet_store.wording import rows_that_may_hold

ROWS_AT_ONCE = 500


def tombstone_for(store: Store, evidence: Evidence, now: datetime) -> Tombstone:
    mark = fingerprint(evidence.content, store.tombstones.salt)
    return Tombstone(
        evidence=evidence.id,
        salt=store.tombstones.salt,
        words=mark.words,
        digest=mark.digest,
        probe=mark.probe,
        agent=evidence.agent,
        project=evidence.project,
        changed_at=now,
    )


def find_echoes(store: Store, rows: Sequence[Evidence]) -> Iterator[tuple[Evidence, Evidence]]:
    """Pair each row with every other one, of any scope or state, that repeats its wording."""
    originals = defaultdict(list)
    for row in rows:
        originals[fingerprint(row.content, store.tombstones.salt)].append(row)
    wordings = Tombstones(originals, store.tombstones.salt)
    candidates = rows_that_may_hold(store.database, [anchors(row.content) for row in rows])
    for echo in _fetch(store, candidates):
        marks = {mark for mark, _, _ in wordings.find(echo.content)}
        for label in labels_of(echo):
            marks.update(mark for mark, _, _ in wordings.find(label) if mark.words >= MIN_WORDS)
        yield from ((row, echo) for mark in marks for row in originals[mark] if row.id != echo.id)


def echoes_in_scope(
    store: Store, rows: Sequence[Evidence], now: datetime
) -> dict[str, list[Evidence]]:
    """For each row's id, the rows that its tombstone would withhold."""
    tombstones = {row.id: tombstone_for(store, row, now) for row in rows}
    echoes: dict[str, list[Evidence]] = {row.id: [] for row in rows}
    for row, echo in find_echoes(store, rows):
        if echo.state in ("active", "superseded") and covers(store, tombstones[row.id], echo):
            echoes[row.id].append(echo)
    return echoes


def lift(store: Store, evidence_ids: Sequence[str], now: datetime) -> None:
    """Lift these rows' tombstones, and release what only they withheld."""
    standing = store.tombstones.standing.by_evidence
    tombstones = [standing[each] for each in evidence_ids if each in standing]
    store.tombstones.save([replace(each, lifted=True, changed_at=now) for each in tombstones])
    release(store)


def release(store: Store) -> None:
    """Judge again whatever is withheld as forgotten."""
    held = [number for number, _, reasons in store.reviews.withheld() if FORGOTTEN in reasons]
    for row in _fetch(store, held):
        recheck(store, row)


def _fetch(store: Store, numbers: list[int]) -> Iterator[Evidence]:
    for start in range(0, len(numbers), ROWS_AT_ONCE):
        yield from store.evidence.fetch(numbers[start : start + ROWS_AT_ONCE])
