"""Tombstones for forgotten wording, and finding the rows that repeat it."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from typing import NamedTuple

from signet_mcp.safety.fingerprints import MIN_WORDS, Fingerprint, Tombstones, anchors, fingerprint
from signet_mcp.safety.spans import blank
from signet_store.records import Evidence
from signet_store.store import Store
from signet_store.text_search import rows_that_may_hold
from signet_store.tombstones import Tombstone, TombstoneTable

ROWS_AT_ONCE = 500


class Repetition(NamedTuple):
    tombstone: Tombstone
    start: int
    stop: int


def find_forgotten(store: Store, evidence: Evidence) -> list[Repetition]:
    """Spans are in the content. Wording in a label counts for all of it, as labels go with it."""
    if not store.tombstones.standing.by_evidence:
        return []
    in_labels = [
        Repetition(found.tombstone, 0, len(evidence.content))
        for label in labels_of(evidence)
        for found in find_in_text(store, evidence, label)
        if found.tombstone.words >= MIN_WORDS  # Or forgetting "docker" would hide all so tagged.
    ]
    return [*find_in_text(store, evidence, evidence.content), *in_labels]


def find_in_text(store: Store, scope: Evidence, text: str) -> list[Repetition]:
    """Forgotten wording in any text that has the agent and project of `scope`."""
    found = _index_of(store.tombstones).find(text)
    return [each for each in found if covers(store, each.tombstone, scope)]


def covers(store: Store, tombstone: Tombstone, evidence: Evidence) -> bool:
    """One agent's forgetting neither hides another's rows nor tells it what was forgotten."""
    if tombstone.agent != evidence.agent:
        return False
    return tombstone.project in (None, evidence.project, *store.projects.ids_of(evidence.project))


def without_erased(store: Store, evidence: Evidence) -> Evidence:
    """Erased wording must not return to disk, not even withheld."""
    cleared = partial(text_without_erased, store, evidence)
    facts = [{name: cleared(text) for name, text in fact.items()} for fact in _facts(evidence)]
    return replace(
        evidence,
        content=cleared(evidence.content),
        hints=[cleared(hint) for hint in evidence.hints],
        tags=[cleared(tag) for tag in evidence.tags],
        structured=json.dumps(facts, ensure_ascii=False) if facts else None,
    )


def text_without_erased(store: Store, scope: Evidence, text: str) -> str:
    found = find_in_text(store, scope, text)
    return blank(text, [(start, stop) for tombstone, start, stop in found if tombstone.erased])


def labels_of(evidence: Evidence) -> list[str]:
    """The texts, other than its content, that are delivered with a row."""
    facts = [text for fact in _facts(evidence) for text in fact.values()]
    names = [evidence.type, evidence.speaker, evidence.session_key, evidence.locator]
    names += [evidence.harness, evidence.role]
    return [label for label in (*evidence.hints, *evidence.tags, *facts, *names) if label]


def fingerprint_of(tombstone: Tombstone) -> Fingerprint:
    return Fingerprint(tombstone.words, tombstone.digest, tombstone.probe)


def _facts(evidence: Evidence) -> list[dict[str, str]]:
    return list(json.loads(evidence.structured)) if evidence.structured else []


class _Index:
    """The wording of a table's tombstones. A new one is added; a lifted one is skipped."""

    def __init__(self, table: TombstoneTable) -> None:
        self._table = table
        self._lock = threading.Lock()
        self._position = 0
        self._by_salt: dict[str, Tombstones] = {}
        self._ids: dict[Fingerprint, tuple[str, ...]] = {}

    def find(self, text: str) -> list[Repetition]:
        standing = self._table.standing.by_evidence
        return [
            Repetition(tombstone, start, stop)
            for wordings in self._current()
            for mark, start, stop in wordings.find(text)
            for evidence_id in self._ids[mark]
            if (tombstone := standing.get(evidence_id)) and tombstone.digest == mark.digest
        ]

    def _current(self) -> list[Tombstones]:
        with self._lock:
            new = self._table.journal[self._position :]
            self._position += len(new)
            for tombstone in filter(None, map(self._table.find, new)):
                mark = fingerprint_of(tombstone)
                if tombstone.evidence not in (ids := self._ids.get(mark, ())):
                    self._ids[mark] = (*ids, tombstone.evidence)
                    if tombstone.salt not in self._by_salt:
                        self._by_salt[tombstone.salt] = Tombstones((), tombstone.salt)
                    self._by_salt[tombstone.salt].add(mark)
            return list(self._by_salt.values())


_index_of = lru_cache(maxsize=1)(_Index)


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


def find_repeats(
    store: Store, rows: Sequence[Evidence], candidates: list[int] | None = None
) -> Iterator[tuple[Evidence, Evidence]]:
    """Pair each row with every other one, of any scope or state, that repeats its wording.

    Without `candidates`, the cost is the rows times the store, so it suits only a few rows.
    """
    if candidates == []:
        return
    originals = defaultdict(list)
    for row in rows:
        originals[fingerprint(row.content, store.tombstones.salt)].append(row)
    wordings = Tombstones(originals, store.tombstones.salt)
    if candidates is None:
        candidates = rows_that_may_hold(store.database, [anchors(row.content) for row in rows])
    for repeat in fetch_in_batches(store, candidates):
        marks = {mark for mark, _, _ in wordings.find(repeat.content)}
        for label in labels_of(repeat):
            marks.update(mark for mark, _, _ in wordings.find(label) if mark.words >= MIN_WORDS)
        yield from (
            (row, repeat) for mark in marks for row in originals[mark] if row.id != repeat.id
        )


def repeats_in_scope(
    store: Store, rows: Sequence[Evidence], now: datetime, candidates: list[int] | None = None
) -> dict[str, list[Evidence]]:
    """For each row's id, the rows that its tombstone would withhold."""
    tombstones: dict[str, Tombstone] = {}
    repeats: dict[str, list[Evidence]] = {row.id: [] for row in rows}
    for row, repeat in find_repeats(store, rows, candidates):
        if row.id not in tombstones:
            tombstones[row.id] = tombstone_for(store, row, now)
        if repeat.state in ("active", "superseded") and covers(store, tombstones[row.id], repeat):
            repeats[row.id].append(repeat)
    return repeats


def fetch_in_batches(store: Store, numbers: list[int]) -> Iterator[Evidence]:
    for start in range(0, len(numbers), ROWS_AT_ONCE):
        yield from store.evidence.fetch(numbers[start : start + ROWS_AT_ONCE])
