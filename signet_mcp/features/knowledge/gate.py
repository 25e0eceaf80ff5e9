"""The gate: the one way into the graph. A batch is checked whole, then written whole."""

from collections.abc import Sequence

from signet_mcp.core.visibility import agent_viewer
from signet_mcp.features.knowledge.citations import (
    Author,
    OperationBatch,
    OperationOutcome,
    Sources,
)
from signet_mcp.features.knowledge.content import plan_content
from signet_mcp.features.knowledge.hygiene import plan_hygiene
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import KINDS
from signet_mcp.features.knowledge.operations import GraphOperation, Refusal
from signet_mcp.schema import MAX_BATCH


def check_batch(
    knowledge: KnowledgeBase, author: Author, operations: Sequence[GraphOperation]
) -> list[OperationOutcome]:
    """What `apply_batch` would do, with nothing written. Raises a Refusal for the first fault."""
    with knowledge.store.lock:
        return _planned(knowledge, author, operations).outcomes


def apply_batch(
    knowledge: KnowledgeBase, author: Author, operations: Sequence[GraphOperation]
) -> list[OperationOutcome]:
    """One outcome for each operation. It joins the caller's transaction, if one is open, and a
    Refusal leaves that usable. The evidence that it cites must be committed already."""
    with knowledge.store.lock:
        knowledge.runtime.require_unfrozen()
        batch = _planned(knowledge, author, operations)
        knowledge.write(batch.entries)
        return batch.outcomes


def _planned(
    knowledge: KnowledgeBase, author: Author, operations: Sequence[GraphOperation]
) -> OperationBatch:
    if len(operations) > MAX_BATCH:
        raise Refusal("invalid", f"A batch holds at most {MAX_BATCH}. Split it.", MAX_BATCH)
    batch, store = OperationBatch(knowledge, author), knowledge.store
    cited = [citation for operation in operations for citation in operation.evidence]
    citable = agent_viewer(store, author.agent, author.projects if author.is_confined else None)
    sources = Sources(store, batch.graph, citable, cited)
    for index, operation in enumerate(operations):
        try:
            batch.outcomes.append(_plan(batch, sources, operation))
        except Refusal as refusal:
            raise refusal.at(index, operation.operation) from None
    return batch


def _plan(batch: OperationBatch, sources: Sources, operation: GraphOperation) -> OperationOutcome:
    if operation.operation in KINDS:
        return plan_content(batch, sources, operation)
    for citation in operation.evidence:
        sources.prove(citation)
    return plan_hygiene(batch, operation)
