"""The `knowledge` and `dreaming` toolsets, and what a person can do to the graph."""

from contextlib import AbstractContextManager, nullcontext

from signet_mcp.feature import Feature, Job, Prompt, Tool
from signet_mcp.knowledge import attention, browsing, deciding, explaining, session
from signet_mcp.knowledge.keeper import GraphKeeper, graph_of
from signet_mcp.knowledge.proposals import waiting_proposals
from signet_mcp.knowledge.view import View
from signet_mcp.memory.visibility import agent_viewer
from signet_mcp.operation import Call
from signet_mcp.runtime import Runtime
from signet_mcp.status.report import Status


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
        Tool("knowledge", browsing.expand_entity, read_only=True),
        Tool("knowledge", browsing.knowledge_tree, read_only=True),
        Tool("knowledge", browsing.list_claims, read_only=True),
        Tool("knowledge", explaining.explain_claim, read_only=True),
        Tool("dreaming", session.search_evidence, read_only=True),
        Tool("dreaming", attention.list_attention, read_only=True),
        Tool("dreaming", session.read_runbook, read_only=True),
        Tool("dreaming", attention.report_hygiene, read_only=True),
        Tool("dreaming", session.apply_operations, destructive=True),
    ],
    prompts=[Prompt("dreaming", session.dream_prompt)],
    operations=[
        browsing.read_entity,
        browsing.list_contradictions,
        deciding.confirm_claim,
        deciding.rebuild_graph,
    ],
    jobs=[Job("knowledge", _load, interval=3600, mutates=False)],
    services=[_listening],
    report=_report,
)
