"""The sweep that makes forgetting final. The tombstone and the history stay."""

from datetime import UTC, datetime

from signet_mcp.memory.forgetting import RECOVERABLE_FOR
from signet_mcp.runtime import Runtime
from signet_store.history import Event

SLICE = 200


def purge_overdue(runtime: Runtime) -> bool:
    store, now = runtime.store, datetime.now(UTC)
    with store.lock:
        overdue = store.evidence.forgotten_before(now - RECOVERABLE_FOR, SLICE)
        if overdue:
            with store.transaction():
                store.evidence.purge([row.number for row in overdue])
                store.history.record([Event(row.id, now, "purged", "retention") for row in overdue])
    return len(overdue) == SLICE
