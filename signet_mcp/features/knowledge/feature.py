"""The `knowledge` and `dreaming` toolsets, and what a person can do to the graph."""

from contextlib import AbstractContextManager, nullcontext

from signet_mcp.core.feature import Feature, Job, Prompt, Status, Tool
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import agent_viewer
from signet_mcp.features.dreaming import tools
from signet_mcp.features.knowledge import browse, review
from signet_mcp.features.knowledge.keeper import GraphKeeper, graph_of
from signet_mcp.features.knowledge.review import waiting_proposals
from signet_mcp.features.knowledge.view import View


def _listening(runtime: Runtime) -> AbstractContextManager[GraphKeeper]:
    """The keeper must hear of every purge, even one before the graph is first read."""
    return nullcontext(runtime.shared(GraphKeeper))


def _load(runtime: Runtime) -> bool:
    graph_of(runtime)
    return False


def _report(call: Call, status: Status) -> None:
    status.counts["claim"] = len(graph_of(call.runtime).index.active)
    view = View(call.runtime, agent_viewer(call.store, call.caller.agent, None))
    status.counts["proposal"] = len(waiting_proposals(view))


KNOWLEDGE = Feature(
    tools=[
        Tool("knowledge", browse.expand_entity, read_only=True),
        Tool("knowledge", browse.knowledge_tree, read_only=True),
        Tool("knowledge", browse.list_claims, read_only=True),
        Tool("knowledge", browse.explain_claim, read_only=True),
        Tool("dreaming", tools.search_evidence, read_only=True),
        Tool("dreaming", review.list_attention, read_only=True),
        Tool("dreaming", tools.read_runbook, read_only=True),
        Tool("dreaming", review.report_hygiene, read_only=True),
        Tool("dreaming", tools.apply_operations, destructive=True),
    ],
    prompts=[Prompt("dreaming", tools.dream_prompt)],
    operations=[
        browse.read_entity,
        browse.list_contradictions,
        review.confirm_claim,
        review.rebuild_graph,
    ],
    jobs=[Job("knowledge", _load, interval=3600, mutates=False)],
    services=[_listening],
    report=_report,
)
