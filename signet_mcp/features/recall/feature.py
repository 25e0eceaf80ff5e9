"""The search tools."""

from collections.abc import Iterator
from contextlib import contextmanager

from signet_mcp.core.feature import Feature, Job, Tool
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import explain_search, search_memory, search_sessions


@contextmanager
def _lend_index(runtime: Runtime, engine: SearchEngine) -> Iterator[None]:
    """The keyword index finds what a sentence may reverse."""
    engine.knowledge.reversals.index = engine.keywords.current
    yield


def _preload(runtime: Runtime) -> bool:
    runtime.store.evidence.preload()
    return False


RECALL = Feature(
    tools=[
        Tool("memory", search_memory, read_only=True),
        Tool("memory", search_sessions, read_only=True),
    ],
    operations=[explain_search],
    jobs=[Job("recent_rows", _preload, interval=24 * 3600, mutates=False)],
    services=[_lend_index],
)
