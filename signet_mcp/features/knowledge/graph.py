"""The graph: a projection of the log and of the evidence's state, held in memory.

A change marks the slots that it touches, and only those are resolved again. Changes of evidence
are found by comparing the catalog with a copy, so no way of forgetting can pass the graph by.
Use it under the store's lock.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np

from signet_mcp.features.knowledge.claims import (
    Claim,
    Slot,
    Statement,
    bind,
    dismissed,
    resolve,
)
from signet_mcp.features.knowledge.ledger import Ledger
from signet_mcp.features.knowledge.log import Hygiene, LogEntry, Said, Scope, entity_id
from signet_mcp.features.knowledge.reversals import Reversals
from signet_mcp.features.knowledge.salting import KnownDigests, digests_of
from signet_mcp.features.knowledge.support import content_terms
from signet_mcp.language.terms import terms
from signet_store.catalog import Catalog
from signet_store.knowledge_log import CitedText, KnowledgeLog
from signet_store.store import Store


class ClaimIndex:
    def __init__(self) -> None:
        self.by_slot: dict[Slot, list[Claim]] = {}
        self.active: set[Claim] = set()  # Of the kind `claim` alone.
        self.superseded: set[Claim] = set()
        self.contested: set[Claim] = set()
        self.by_entity: defaultdict[str, set[Claim]] = defaultdict(set)
        # By what its entity was, or is also, called.
        self.by_name: defaultdict[str, set[Claim]] = defaultdict(set)
        self.by_term: defaultdict[str, set[Claim]] = defaultdict(set)
        self.by_row: defaultdict[int, set[Claim]] = defaultdict(set)
        # The stems of a name -> the entities whose names have just those.
        self.namesakes: defaultdict[frozenset[str], set[str]] = defaultdict(set)
        # By row: statements whose value was forgotten or rejected, though their evidence stays.
        self.dismissed: dict[int, set[Statement]] = {}
        self._dismissed_in: dict[Slot, list[Statement]] = {}

    def dismiss(self, slot: Slot, statements: list[Statement]) -> None:
        for old in self._dismissed_in.pop(slot, ()):
            for row in old.rows:
                self.dismissed[row].discard(old)
        if statements:
            self._dismissed_in[slot] = statements
        for statement in statements:
            for row in statement.rows:
                self.dismissed.setdefault(row, set()).add(statement)

    def replace(self, slot: Slot, claims: list[Claim]) -> None:
        for old in self.by_slot.pop(slot, ()):
            for group in self._groups(old):
                group.discard(old)
        if claims:
            self.by_slot[slot] = claims
        for claim in claims:
            if not self.by_entity.get(slot.entity):
                self.namesakes[frozenset(content_terms(claim.words.entity))].add(slot.entity)
            for group in self._groups(claim):
                group.add(claim)

    def _groups(self, claim: Claim) -> Iterator[set[Claim]]:
        for row in {row for statement in claim.statements for row in statement.rows}:
            yield self.by_row[row]
        if claim.status == "superseded":
            yield self.superseded
        if claim.status == "active" and claim.kind != "entity":
            for term in set(terms(" ".join(claim.words.texts()))):
                yield self.by_term[term]
        if claim.words.is_rule:  # It can be searched for, but is not listed among the facts.
            return
        yield self.by_entity[claim.slot.entity]
        if claim.kind == "link":
            yield self.by_entity[claim.slot.key]
        for name in (claim.words.entity, *claim.words.aliases):
            if (named := entity_id(name)) != claim.slot.entity:
                yield self.by_name[named]
        if claim.rivals:
            yield self.contested
        if claim.status == "active" and claim.kind == "claim":
            yield self.active


class Graph:
    def __init__(self, store: Store, reversals: Reversals | None = None) -> None:
        self.store, self.catalog = store, store.catalog
        self.reversals = reversals or Reversals(store)
        self.ledger = Ledger()
        self.index = ClaimIndex()
        self.statements: dict[str, Statement] = {}
        self._digests = KnownDigests()
        self._log = KnowledgeLog(store.database)
        self._seen = _Snapshot(store.catalog)
        self._homes = store.projects.homes()
        self._survivors: dict[tuple[Scope, str], str] = {}
        self._slot_of: dict[Statement, Slot] = {}
        self._in_slot: defaultdict[Slot, set[Statement]] = defaultdict(set)
        self._on_row: defaultdict[int, set[str]] = defaultdict(set)
        self._on_entity: defaultdict[str, set[str]] = defaultdict(set)
        self._stale: set[Slot] = set()
        self._due: dict[Slot, float] = {}  # When a value in it starts or stops being valid.
        self.add([LogEntry.from_row(row) for row in self._log.all()])

    def add(self, entries: Sequence[LogEntry]) -> None:
        """Take in entries that are new, or whose bodies were rewritten."""
        matched = self._digests.learn(each for entry in entries for each in digests_of(entry))
        matched -= {entry.id for entry in entries}
        entries = [*entries, *(self.ledger.entries[each] for each in matched)]
        entries = [self._digests.unsalted(entry) for entry in entries]
        for entry in entries:
            self.ledger.add(entry)
        touched = {each for entry in entries for each in self.ledger.reach(entry.id)}
        if not touched.isdisjoint(self.ledger.merges):
            self._follow_merges()
        self._bind([entry for entry in entries if isinstance(entry.body, Said)])
        self._mark(touched)

    def recognise(self, planned: LogEntry) -> None:
        """Bring the salted tombstones of a new statement's value into its slot."""
        if matched := self._digests.learn(digests_of(planned)):
            self.add([self.ledger.entries[each] for each in matched])
            self.settle()

    def evidence_arrived(self, evidence_ids: Iterable[str]) -> None:
        waiting = {each for cited in evidence_ids for each in self.ledger.citing.get(cited, ())}
        self._bind([self.ledger.entries[each] for each in waiting])

    def settle(self) -> None:
        """Bring the claims up to date with the log, the evidence and the clock."""
        now = time.time()
        for row in self._seen.changed_rows():
            self._mark(self._on_row.get(row, ()))
        if (homes := self.store.projects.homes()) != self._homes:
            self._homes = homes
            self._follow_merges()
            self._move(self.statements)
        self._stale.update(slot for slot, due in self._due.items() if due <= now)
        while self._stale:
            self._resolve(self._stale.pop(), now)

    def slot_for(self, said: Said, scope: Scope) -> Slot:
        scope = self.home(scope)
        entity, key = (self.survivor(scope, id_) for id_ in (said.address.entity, said.address.key))
        return Slot(scope, entity, key)

    def home(self, scope: Scope) -> Scope:
        """The scope, under the project that its own was merged into."""
        return scope._replace(project=self._homes.get(scope.project, scope.project))

    def survivor(self, scope: Scope, entity: str) -> str:
        while (scope, entity) in self._survivors:
            entity = self._survivors[scope, entity]
        return entity

    def said_in(self, slot: Slot) -> Collection[Statement]:
        return self._in_slot.get(slot, ())

    def same_value(self, statement: Statement) -> list[Statement]:
        value = statement.said.address.value
        return [s for s in self.said_in(self._slot_of[statement]) if s.said.address.value == value]

    def claim_of(self, statement: Statement) -> Claim | None:
        claims = self.claims_beside(statement)
        return next((claim for claim in claims if statement in claim.statements), None)

    def claims_beside(self, statement: Statement) -> list[Claim]:
        return self.index.by_slot.get(self._slot_of[statement], [])

    def cited(self, evidence_ids: Collection[str]) -> dict[str, CitedText]:
        """Rows of a transaction that is still open are left out: the catalog lacks them."""
        known = len(self.catalog.rows)
        return {k: text for k, text in self._log.cited(evidence_ids).items() if text.number < known}

    def _bind(self, entries: Sequence[LogEntry]) -> None:
        bodies = [(entry, entry.body) for entry in entries if isinstance(entry.body, Said)]
        texts = self.cited({quote.evidence for _, said in bodies for quote in said.quotes})
        for entry, said in bodies:
            if old := self.statements.pop(entry.id, None):
                self._unplace(old)
            if statement := bind(self.catalog, entry, said, texts):
                self.statements[entry.id] = statement
                self._place(statement)

    def _place(self, statement: Statement) -> None:
        slot = self._slot_of[statement] = self.slot_for(statement.said, statement.standing.scope)
        self._in_slot[slot].add(statement)
        self._stale.add(slot)
        for row in statement.rows:
            self._on_row[row].add(statement.entry.id)
        self._on_entity[statement.said.address.entity].add(statement.entry.id)
        if statement.said.kind == "link":
            self._on_entity[statement.said.address.key].add(statement.entry.id)

    def _unplace(self, statement: Statement) -> None:
        slot = self._slot_of.pop(statement)
        self._in_slot[slot].discard(statement)
        self.index.dismiss(slot, [])
        self._stale.add(slot)

    def _bound(self, entry_ids: Iterable[str]) -> list[Statement]:
        return [self.statements[each] for each in entry_ids if each in self.statements]

    def _move(self, entry_ids: Iterable[str]) -> None:
        for statement in self._bound(entry_ids):
            self._unplace(statement)
            self._place(statement)

    def _mark(self, entry_ids: Iterable[str]) -> None:
        self._stale.update(self._slot_of[statement] for statement in self._bound(entry_ids))

    def _follow_merges(self) -> None:
        before, self._survivors = self._survivors, {}
        merges = [self.ledger.entries[each] for each in self.ledger.merges]
        for merge in sorted(merges, key=lambda entry: entry.order):
            if isinstance(merge.body, Hygiene) and self.ledger.is_in_force(merge.id):
                self._merge(merge.body)
        after = self._survivors
        for _, entity in before.keys() | after.keys():
            self._move(self._on_entity.get(entity, ()))

    def _merge(self, merge: Hygiene) -> None:
        for scope in map(self.home, merge.scopes):
            ends = [self.survivor(scope, entity) for entity in merge.entities]
            self._survivors |= {(scope, other): ends[0] for other in ends if other != ends[0]}

    def _resolve(self, slot: Slot, now: float) -> None:
        statements = self._in_slot[slot]
        for statement in statements:
            statement.follow_evidence(self.catalog)
            self.ledger.judge(statement)
        self.index.replace(slot, claims := resolve(slot, statements, now))
        self.index.dismiss(slot, dismissed(statements, claims))
        self._due.pop(slot, None)
        if turns := [t for s in statements for t in (s.starts, s.ends) if now <= t < float("inf")]:
            self._due[slot] = min(turns)


class _Snapshot:
    """The columns of the catalog that a claim depends on, as they last stood."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._columns = [column.copy() for column in self._current()]
        self._version = catalog.version

    def changed_rows(self) -> set[int]:
        if self._version == self._catalog.version:
            return set()
        current, self._version = self._current(), self._catalog.version
        # What was added since may have changed already, so it counts too.
        *rows, passages = (
            np.concatenate([np.flatnonzero(old != new[: len(old)]), np.arange(len(old), len(new))])
            for old, new in zip(self._columns, current, strict=True)
        )
        self._columns = [column.copy() for column in current]
        return set(np.concatenate([*rows, self._catalog.passages["evidence"][passages]]).tolist())

    def _current(self) -> list[np.ndarray]:
        rows = self._catalog.rows
        return [rows["state"], rows["pinned"], rows["withheld"], self._catalog.passages["withheld"]]
