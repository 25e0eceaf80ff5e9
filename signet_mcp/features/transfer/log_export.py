"""The store as log records, a page at a time. No forgotten text is among them."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import deliverable_note, is_copied, unforgotten
from signet_mcp.features.capture.actions import exportable_actions
from signet_mcp.features.knowledge.exchange import entries_after, entries_citing
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.transfer import log_records
from signet_mcp.features.transfer.log_records import (
    ChangeRecord,
    EvidenceRecord,
    LogRecord,
    OperationRecord,
)
from signet_store.catalog import Mask
from signet_store.history import Event, Stamps
from signet_store.records import Evidence, Kind
from signet_store.sessions import Captures
from signet_store.store import Store

PAGE_ROWS, PAGE_CHARACTERS = 500, 1_000_000
CHANGEABLE = tuple(log_records.Changeable.model_fields)
# All that is told of a row whose text may not leave.
LIFECYCLE = ("superseded_by", "forgotten_at")

# Some records, and the position to go on from. The same position again means that is all for now.
Page = tuple[Sequence[LogRecord], int]


class Outgoing:
    """Hold the store's lock for each page."""

    def __init__(
        self, runtime: Runtime, knowledge: KnowledgeBase, kinds: Sequence[Kind], *, resend: bool
    ) -> None:
        """With `resend`, a changed row is offered again: it may have been forgotten before."""
        self._knowledge = knowledge
        self._runtime, self._store = runtime, runtime.store
        self._kinds, self._resend = kinds, resend
        # In the order that a reader needs them.
        self.feeds: dict[str, Callable[[int], Page]] = {
            "scopes": self._scopes,
            "tombstones": self._tombstones,
            "conversations": self._conversations,
            "evidence": self._evidence,
            "changes": self._changes,
            "events": self._events,
            "operations": self._operations,
        }

    def _scopes(self, position: int) -> Page:
        agents = [
            log_records.AgentRecord(**vars(agent))
            for agent in self._store.agents.all()
            if not is_copied(agent)
        ]
        projects = [log_records.ProjectRecord(**vars(each)) for each in self._store.projects.all()]
        return [*agents, *projects][position:], max(position, len(agents) + len(projects))

    def _tombstones(self, position: int) -> Page:
        tombstones = self._store.tombstones.all()[position : position + PAGE_ROWS * 2]
        page = [log_records.TombstoneRecord.model_construct(**vars(each)) for each in tombstones]
        return page, position + len(page)

    def _conversations(self, position: int) -> Page:
        page = conversation_records(self._store)[position : position + PAGE_ROWS * 20]
        return page, position + len(page)

    def _offered(self) -> Mask:
        """Colleagues' memories are only lent: a copy elsewhere could not be taken back."""
        catalog = self._store.catalog
        lenders = [agent.name for agent in self._store.agents.all() if is_copied(agent)]
        return catalog.where("kind", *self._kinds) & ~catalog.where("agent", *lenders)

    def _evidence(self, position: int) -> Page:
        catalog = self._store.catalog
        later = position + np.flatnonzero(self._offered()[position:])
        if not len(later):
            return [], len(catalog.rows)
        numbers = self._fitting(later[:PAGE_ROWS].tolist())
        stored = self._store.evidence.fetch(numbers)
        rows = [row for each in stored if (row := unforgotten(self._store, each))]
        actions = exportable_actions(self._store, rows)
        return [EvidenceRecord.of(row, actions.get(row.id)) for row in rows], numbers[-1] + 1

    def _changes(self, position: int) -> Page:
        revised = self._store.revisions.after(position, PAGE_ROWS)
        revised = revised[: len(self._fitting([number for _, number in revised]))]
        rows = self._store.evidence.fetch(dict.fromkeys(number for _, number in revised))
        offered = self._offered()
        rows = [row for row in rows if offered[row.number]]
        stamps = self._store.revisions.of_rows(row.number for row in rows)
        actions = exportable_actions(self._store, rows) if self._resend else {}
        page: list[LogRecord] = []
        for row in rows:
            whole = unforgotten(self._store, row)
            page += (
                [EvidenceRecord.of(whole, actions.get(row.id))] if whole and self._resend else []
            )
            page += change_records(self._store, row, stamps, CHANGEABLE if whole else LIFECYCLE)
        if self._resend:
            page += self._travelling(entries_citing(self._knowledge, [row.id for row in rows]))
        return page, revised[-1][0] if revised else position

    def _events(self, position: int) -> Page:
        page = self._store.history.after(position, PAGE_ROWS)
        events = [event for _, event in page if self._travels(event.evidence)]
        noted = self._store.evidence.find_all(e.evidence for e in events if e.reason or e.detail)
        cleared = (self._cleared(event, noted.get(event.evidence)) for event in events)
        return [log_records.EventRecord(**vars(e)) for e in cleared], page[-1][
            0
        ] if page else position

    def _cleared(self, event: Event, about: Evidence | None) -> Event:
        if about is None:
            return event
        reason, detail = (
            deliverable_note(self._store, about, n) for n in (event.reason, event.detail)
        )
        return replace(event, reason=reason, detail=detail)

    def _operations(self, position: int) -> Page:
        page = entries_after(self._knowledge, position, PAGE_ROWS // 5)
        return self._travelling(entry for _, entry in page), page[-1][0] if page else position

    def _travelling(self, entries: Iterable[dict[str, Any]]) -> list[OperationRecord]:
        """A quote goes no further than the text that it is from."""
        return [
            OperationRecord(entry=entry)
            for entry in entries
            if all(self._travels(quote["evidence"]) for quote in entry["body"].get("quotes", ()))
        ]

    def _travels(self, evidence_id: str) -> bool:
        return evidence_id.startswith(tuple(f"{kind[0]}_" for kind in self._kinds))

    def _fitting(self, numbers: list[int]) -> list[int]:
        """As many of the rows as a page has room for."""
        catalog, total = self._store.catalog, 0
        for count, number in enumerate(numbers, 1):
            total += int(catalog.passages["stop"][catalog.passages_of(number).stop - 1])
            if total > PAGE_CHARACTERS:
                return numbers[:count]
        return numbers


def conversation_records(store: Store) -> list[log_records.ConversationRecord]:
    """A session that another program's log named has no transcript to keep out."""
    return [
        log_records.ConversationRecord(
            id=each.id, forgotten=each.state == "forgotten", changed_at=each.decided_at
        )
        for each in Captures(store.database).decided_conversations()
        if each.decided_at and re.match(log_records.CONVERSATION_ID, each.id)
    ]


def change_records(
    store: Store, row: Evidence, stamps: Stamps, names: Sequence[str]
) -> list[ChangeRecord]:
    """The present value of each of the named fields that has ever been changed."""
    return [
        ChangeRecord(
            evidence=row.id,
            time=at,
            set=log_records.Changeable(**{name: _value_of(store, row, name)}),
        )
        for name in names
        if (at := stamps.get((row.number, name)))
    ]


def _value_of(store: Store, row: Evidence, name: str) -> Any:
    if name == "action":
        return exportable_actions(store, [row]).get(row.id)
    if name != "review":
        return getattr(row, name)
    review = store.reviews.find(row.id)
    return review and log_records.Verdict(approved=review.approved, reasons=review.reasons)
