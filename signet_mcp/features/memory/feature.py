"""The `memory` toolset, but for searching."""

from typing import get_args

import numpy as np

from signet_mcp.feature import Feature, Job, Tool
from signet_mcp.memory.forgetting import forget_memories, recover_memory
from signet_mcp.memory.lifting import lift_tombstone, list_tombstones, store_anyway
from signet_mcp.memory.listing import list_memories, memory_history
from signet_mcp.memory.modifying import modify_memory, rate_memories
from signet_mcp.memory.reading import get_memory
from signet_mcp.memory.retention import purge_overdue
from signet_mcp.memory.storing import store_memory
from signet_mcp.operation import Call
from signet_mcp.runtime import Runtime
from signet_mcp.status.report import Status
from signet_store.records import Kind


def _save_accesses(runtime: Runtime) -> bool:
    runtime.store.accesses.save()
    return False


def _report(call: Call, status: Status) -> None:
    catalog = call.store.catalog
    active = catalog.where("state", "active")
    for kind in get_args(Kind):
        status.counts[kind] = int(np.count_nonzero(active & catalog.where("kind", kind)))
    status.counts["forgotten"] = int(np.count_nonzero(catalog.where("state", "forgotten")))


MEMORY = Feature(
    tools=[
        Tool("memory", store_memory, idempotent=True),
        Tool("memory", get_memory, read_only=True),
        Tool("memory", list_memories, read_only=True),
        Tool("memory", modify_memory),
        Tool("memory", forget_memories, destructive=True, idempotent=True),
        Tool("memory", rate_memories),
    ],
    operations=[recover_memory, memory_history, store_anyway, list_tombstones, lift_tombstone],
    jobs=[
        Job("access_counts", _save_accesses, interval=10),
        Job("retention", purge_overdue, interval=3600),
    ],
    report=_report,
)
