"""The `knowledge` toolset, and what a person can do to the graph."""

from signet_mcp.core.feature import Feature, Job, Tool
from signet_mcp.core.operation import Call
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.core.visibility import agent_viewer
from signet_mcp.features.knowledge import browse, pages, review
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.proposals import waiting_proposals
from signet_mcp.features.knowledge.view import View


def _load(runtime: Runtime, knowledge: KnowledgeBase) -> bool:
    knowledge.graph()
    return False


def _find_reversals(runtime: Runtime, knowledge: KnowledgeBase) -> bool:
    runtime.activity.wait_for_imports()
    return knowledge.reversals.step()


def _report(call: Call, status: Status, knowledge: KnowledgeBase) -> None:
    status.counts["claim"] = len(knowledge.graph().index.active)
    view = View(knowledge, agent_viewer(call.store, call.caller.agent, None))
    status.counts["proposal"] = len(waiting_proposals(view))


KNOWLEDGE = Feature(
    tools=[
        Tool("knowledge", browse.expand_entity, read_only=True),
        Tool("knowledge", browse.knowledge_tree, read_only=True),
        Tool("knowledge", browse.list_claims, read_only=True),
        Tool("knowledge", browse.explain_claim, read_only=True),
    ],
    operations=[
        browse.read_entity,
        pages.list_entities,
        pages.show_entity,
        pages.show_claim,
        pages.list_disputes,
        review.confirm_claim,
        review.list_forgotten,
        review.rebuild_graph,
    ],
    jobs=[
        Job("knowledge", _load, interval=3600, mutates=False),
        Job("reversals", _find_reversals, interval=10),
    ],
    report=_report,
)
