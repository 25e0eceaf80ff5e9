"""The same fact, saved apart in two stores, appears once when they meet."""

from collections.abc import Collection
from datetime import UTC, datetime

import numpy as np

from signet_mcp.arguments import normal_tags
from signet_store.history import Event
from signet_store.records import Evidence
from signet_store.store import Store


def merge_twins(store: Store, evidence_ids: Collection[str]) -> set[str]:
    """Returns the ids of the memories that turned out to have a twin."""
    with store.transaction():
        catalog = store.catalog
        current = catalog.where("kind", "memory") & catalog.where("state", "active")
        hashes = [row.content_hash for row in store.evidence.find_all(evidence_ids).values()]
        alike = np.flatnonzero(current & np.isin(catalog.rows["content_hash"], hashes))
        repeated, counts = np.unique(catalog.rows["content_hash"][alike], return_counts=True)
        alike = alike[np.isin(catalog.rows["content_hash"][alike], repeated[counts > 1])]
        first: dict[object, Evidence] = {}
        twins = set()
        # The oldest stays. Nothing that can change decides it, so every machine picks the same.
        for row in sorted(store.evidence.fetch(alike), key=lambda row: (row.recorded_at, row.id)):
            if (kept := first.setdefault(_identity(store, row), row)) is not row:
                _fold(store, row, kept)
                twins |= {row.id, kept.id}
    return twins


def _identity(store: Store, row: Evidence) -> object:
    dated = row.occurred_at if row.occurred_at != row.recorded_at else None
    scope = (row.agent, row.private, store.projects.survivor(row.project))
    return row.content_hash, scope, dated, row.valid_from, row.valid_until, row.structured


def _fold(store: Store, twin: Evidence, kept: Evidence) -> None:
    if twin.pinned and not kept.pinned:
        store.evidence.update([kept.number], pinned=True)
    if not set(twin.tags) <= set(kept.tags):
        kept.tags = normal_tags([*kept.tags, *twin.tags])
        store.evidence.update([kept.number], tags=kept.tags)
    store.evidence.update([twin.number], state="superseded", superseded_by=kept.id)
    store.history.record([Event(twin.id, datetime.now(UTC), "superseded", "sync", "saved twice")])
