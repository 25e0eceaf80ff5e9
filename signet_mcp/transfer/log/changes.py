"""Applying another machine's change: for each field of a row, the later setting wins."""

from dataclasses import replace
from typing import Any

from signet_mcp.memory.intake import admit
from signet_mcp.memory.withholding import recheck
from signet_mcp.runtime import Runtime
from signet_mcp.transfer.log.outgoing import LIFECYCLE
from signet_mcp.transfer.log.records import ChangeRecord
from signet_store.records import Evidence
from signet_store.reviews import Review
from signet_store.revisions import Stamps


def apply_change(runtime: Runtime, row: Evidence, change: ChangeRecord, stamps: Stamps) -> None:
    """`row` and `stamps` are kept up to date, for the changes that follow."""
    store = runtime.store
    for name in sorted(change.set.model_fields_set) if row.state != "purged" else ():
        key = (row.number, name)
        if key not in stamps or change.time > stamps[key]:
            stamps[key] = change.time
            with store.revisions.dated(change.time):
                _set(runtime, row, name, getattr(change.set, name))


def _set(runtime: Runtime, row: Evidence, name: str, value: Any) -> None:
    store = runtime.store
    if name == "review":
        if value is not None:
            store.reviews.save(Review(row.id, value.approved, value.reasons))
            store.revisions.stamp([row.number], [name])
    else:
        if name == "tags":
            draft = replace(row, content="", hints=[], tags=value)
            value = admit(runtime, [draft])[0].entry.evidence.tags
        setattr(row, name, value)
        changes: dict[str, Any] = {name: value}
        if name in LIFECYCLE and row.state != row.settled_state():
            changes["state"] = row.state = row.settled_state()
        store.evidence.update([row.number], **changes)
    recheck(store, row)
