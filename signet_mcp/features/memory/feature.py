"""The memory feature: saving, changing, forgetting, scopes, review and the vault's tools."""

from typing import get_args

import numpy as np

from signet_mcp.core.feature import Feature, Job, Tool
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.features.memory.browse import (
    browse_rows,
    quote_in_context,
    read_session,
    recent_activity,
)
from signet_mcp.features.memory.decisions import list_decisions, list_forgotten
from signet_mcp.features.memory.forget import (
    forget_memories,
    preview_forgetting,
    purge_overdue,
    recover_memory,
)
from signet_mcp.features.memory.modify import modify_memory, rate_memories, replace_memory
from signet_mcp.features.memory.read import get_memory, list_memories, memory_history
from signet_mcp.features.memory.tombstones import lift_tombstone, list_tombstones, store_anyway
from signet_mcp.features.memory.vault import find_earlier_copies, report_vault
from signet_mcp.secrets.requests import SECRET_EXEC, SECRET_EXEC_STATUS, SECRET_LIST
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
        Tool("memory", get_memory, read_only=True),
        Tool("memory", list_memories, read_only=True),
        Tool("memory", modify_memory),
        Tool("memory", forget_memories, destructive=True, idempotent=True),
        Tool("memory", rate_memories),
    ],
    operations=[
        recover_memory,
        replace_memory,
        memory_history,
        store_anyway,
        list_tombstones,
        lift_tombstone,
    ],
    jobs=[
        Job("access_counts", _save_accesses, interval=10),
        Job("retention", purge_overdue, interval=3600),
    ],
    report=_report,
)


INSPECTING = Feature(
    operations=[
        recent_activity,
        browse_rows,
        read_session,
        preview_forgetting,
        list_forgotten,
        list_decisions,
        quote_in_context,
    ]
)


SECRETS = Feature(
    tools=[
        Tool("secrets", SECRET_LIST, read_only=True),
        Tool("secrets", SECRET_EXEC, destructive=True, open_world=True),
        Tool("secrets", SECRET_EXEC_STATUS, read_only=True),
    ],
    operations=[find_earlier_copies],
    report=report_vault,
)
