"""The knowledge graph and its gate."""

from contextlib import AbstractContextManager, nullcontext

from signet_mcp.feature import Feature, Job
from signet_mcp.knowledge.keeper import Keeper, graph_of
from signet_mcp.operation import Call
from signet_mcp.runtime import Runtime
from signet_mcp.status.report import Status


def _listening(runtime: Runtime) -> AbstractContextManager[Keeper]:
    """The keeper must hear of every purge, even one before the graph is first read."""
    return nullcontext(runtime.shared(Keeper))


def _load(runtime: Runtime) -> bool:
    graph_of(runtime)
    return False


def _report(call: Call, status: Status) -> None:
    status.counts["claim"] = len(graph_of(call.runtime).index.active)


KNOWLEDGE = Feature(
    jobs=[Job("knowledge", _load, interval=3600, mutates=False)],
    services=[_listening],
    report=_report,
)
