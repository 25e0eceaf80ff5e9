"""Dreaming by the agent of a session: it reads evidence and the runbook, then sends operations."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field, SkipValidation

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.summary import Summary, excerpt_length, footnotes, summarise
from signet_mcp.core.vault_values import vault_values
from signet_mcp.core.visibility import Filters, viewer_of
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.citations import Author, OperationOutcome
from signet_mcp.features.knowledge.gate import apply_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.operations import GraphOperation, parse_operations
from signet_mcp.features.knowledge.replies import ClaimRecord, claim_record
from signet_mcp.features.knowledge.view import view_of
from signet_mcp.features.recall.ranking import SearchEngine, ranking
from signet_mcp.personal_files import read_scrubbed
from signet_mcp.schema import Reply, Request, Text
from signet_mcp.templates import render

MOST_RELATED_CLAIMS = 20
LONGEST_GUIDANCE = 8000


class EvidenceRequest(Filters):
    """Find evidence to quote, with the claims that it may repeat or replace.
    With no query: the newest evidence that no claim quotes yet."""

    query: args.Query | None = None
    limit: args.Limit = 20
    offset: Annotated[int, Field(ge=0, le=100_000)] = 0


class FoundEvidence(Reply):
    hits: list[Summary]
    claims: list[ClaimRecord]
    next_offset: int | None
    degraded: list[str]

    def text(self) -> str:
        lines = [hit.line() for hit in self.hits] or ["Nothing found."]
        lines += ["Related claims:"] * bool(self.claims) + [f"  {c.line()}" for c in self.claims]
        lines += [f"For more, ask again with offset {self.next_offset}."] * bool(self.next_offset)
        return "\n".join([*lines, *footnotes(self.hits, self.degraded)])


@operation("search_evidence", "free", "readonly", remote=True)
def search_evidence(call: Call, request: EvidenceRequest, engine: SearchEngine) -> FoundEvidence:
    wanted = request.offset + request.limit + 1
    if request.query is None:
        with call.store.lock:
            places = [(row, 0) for row in _unquoted(call, engine, request)[:wanted]]
            return _found(call, engine, request, places, request.degraded(call))
    with ranking(call, engine, request.query, request, None, wanted) as (fusion, degraded):
        places = [(each.best.row, each.best.start) for each in fusion.rows(wanted)]
        return _found(call, engine, request, places, degraded)


def _unquoted(call: Call, engine: SearchEngine, request: EvidenceRequest) -> list[int]:
    rows = request.rows(call)
    rows[[row for row, claims in engine.knowledge.graph().index.by_row.items() if claims]] = False
    return list(map(int, np.flatnonzero(rows)[::-1]))


def _found(
    call: Call,
    engine: SearchEngine,
    request: EvidenceRequest,
    places: list[tuple[int, int]],
    degraded: list[str],
) -> FoundEvidence:
    stop = request.offset + request.limit
    starts = dict(places[request.offset : stop])
    hits = [
        Summary(**summarise(call.store, row, excerpt_length(len(starts)), starts[row.number]))
        for row in call.store.evidence.fetch(starts)
    ]
    view = view_of(call, engine.knowledge, request.project, all_projects=request.all_projects)
    related = view.related((hit.content for hit in hits), MOST_RELATED_CLAIMS)
    return FoundEvidence(
        hits=hits,
        claims=[claim_record(call.store, claim) for claim in related],
        next_offset=stop if len(places) > stop else None,
        degraded=degraded,
    )


class ApplyRequest(Request):
    """Write to the knowledge graph; read runbook_read first. Every quote must stand verbatim in
    its evidence, or the whole batch is rejected."""

    # Validated by the gate, so that a fault names its operation and its class.
    operations: Annotated[
        list[SkipValidation[GraphOperation]],
        Field(min_length=1, max_length=args.MAX_BATCH),
        BeforeValidator(args.decoded),
    ]


class Applied(Reply):
    outcomes: list[OperationOutcome]

    def text(self) -> str:
        return "\n".join(
            f"{index} {each.operation}: {each.result} {each.id}"
            + f" ({each.held}; a person decides with `signet review`)" * (each.result == "proposed")
            for index, each in enumerate(self.outcomes)
        )


@operation("apply_ontology_ops", "write", "agent", remote=True)
def apply_operations(call: Call, request: ApplyRequest, knowledge: KnowledgeBase) -> Applied:
    caller = call.caller
    author = Author(caller.agent, caller.actor, viewer_of(call).projects, bool(caller.project))
    operations = parse_operations(request.operations)
    return Applied(outcomes=apply_batch(knowledge, author, operations))


class RunbookRequest(Request):
    """Read how to write operations, and the user's own guidance on what to keep."""


@operation("runbook_read", "read", "readonly", remote=True)
def read_runbook(call: Call, request: RunbookRequest) -> Text:
    return Text(content=_runbook_for(call))


def _runbook_for(call: Call) -> str:
    return runbook(call.runtime, None if call.caller.is_remote else call.caller.agent)


def runbook(
    runtime: Runtime, agent: str | None, chapters: Sequence[str] = ("operations", "tidying")
) -> str:
    """The rules for any model that dreams, followed by the agent's DREAMING.md."""
    path = runtime.workspace.identity_file(agent, "DREAMING.md") if agent else None
    guidance = read_scrubbed(path, vault_values(runtime).values).strip() if path else ""
    if len(guidance) > LONGEST_GUIDANCE:
        raise SignetError(f"{path} is over {LONGEST_GUIDANCE:,} characters. Shorten it.")
    own = render("runbook_guidance", guidance=guidance) if guidance else ""
    return "\n\n".join(
        [render("runbook"), *(render(f"runbook_{c}") for c in chapters), own]
    ).strip()


class DreamPrompt(Request):
    """Turn recent evidence into sourced claims in the knowledge graph."""


@operation("prompt_dream", "read", "readonly", remote=True)
def dream_prompt(call: Call, request: DreamPrompt) -> Text:
    return Text(content=render("dream", runbook=_runbook_for(call)))
