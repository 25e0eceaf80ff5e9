"""The leader's own upkeep: old receipts, freed memory, and drafts that a kill left behind."""

import ctypes
import gc
import shutil
import time
from contextlib import suppress

from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.runtime import Runtime
from signet_mcp.workspace import Workspace
from signet_store.database import CACHED_BYTES
from signet_store.files import discard_drafts


def trim_heap() -> None:
    """glibc keeps what loading a model or a large import has freed. Other allocators do not."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


# A restore prepares its folder without the store's lock, so a young one may still be in use.
ABANDONED_SECONDS = 24 * 3600


def tidy_after_kills(workspace: Workspace) -> None:
    """The caller holds the store's lock, and has not opened the store."""
    with suppress(OSError):  # Opening the store says what is wrong with the folder.
        for folder in (workspace.memory, workspace.backups, *workspace.index.glob("**")):
            discard_drafts(folder)
        for folder in (workspace.root, *workspace.root.glob("agents/*")):
            discard_drafts(folder, "MEMORY.md")
        for folder in workspace.memory.glob(".*.tmp"):
            if time.time() - folder.stat().st_mtime > ABANDONED_SECONDS:
                shutil.rmtree(folder)


def _prune_receipts(runtime: Runtime) -> bool:
    # Retries come to a new leader, and sleep or a jump of the clock can make any receipt look old.
    if runtime.activity.uptime() >= PRUNING.interval:
        runtime.store.receipts.prune()
    return False


def _trim_heap(runtime: Runtime) -> bool:
    # The collector counts objects, not bytes, so a few cycles can hold large arrays for hours.
    # Only the young generations: a pass over all that the leader keeps would stall a request.
    gc.collect(1)
    trim_heap()
    return False


def _trim_cache(runtime: Runtime) -> bool:
    # An import needs the room, and fills the cache with rows that nobody has asked for.
    most = CACHED_BYTES // 4 if runtime.activity.is_importing else CACHED_BYTES
    runtime.store.database.trim_cache(most)
    return False


PRUNING = Job("receipts", _prune_receipts, interval=240)
TRIMMING = Job("heap", _trim_heap, interval=30, mutates=False)
CACHE_TRIMMING = Job("cache", _trim_cache, interval=1, yields=False, mutates=False)
HOUSEKEEPING = Feature(jobs=[PRUNING, TRIMMING, CACHE_TRIMMING])
