"""Judging every stored row again, once the policy or the reach of a tombstone has changed."""

from signet_mcp.memory.withholding import recheck
from signet_mcp.runtime import Runtime
from signet_mcp.safety.policy import POLICY_VERSION
from signet_store.store import Store

SLICE = 100
PROGRESS = "rescan"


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
