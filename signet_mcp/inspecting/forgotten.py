"""What forgetting a row would take with it, and what can still be recovered."""

import numpy as np

from signet_mcp import arguments as args
from signet_mcp.inspecting.sessions import PageRequest
from signet_mcp.knowledge.records import ClaimRecord, claim_record
from signet_mcp.knowledge.view import view_of
from signet_mcp.memory.burial import echoes_in_scope
from signet_mcp.memory.changing import require_person
from signet_mcp.memory.forgetting import PREVIEW_LIMIT, RECOVERABLE_FOR
from signet_mcp.memory.summary import LONGEST_EXCERPT, Summary, excerpt_length, summarise
from signet_mcp.memory.visibility import find_visible, in_scope, viewer_of, visible_rows
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.text import one_line


class PreviewRequest(Request):
    id: args.Name


class Preview(Reply):
    row: Summary
    echoes: list[Summary]  # The first few of the other rows that repeat its wording.
    echo_count: int
    claims: list[ClaimRecord]  # The first few that cite it.

    def text(self) -> str:
        return "\n".join([*map(Summary.line, self.echoes), *map(ClaimRecord.line, self.claims)])


@operation("forget_preview", "read")
def preview_forgetting(call: Call, request: PreviewRequest) -> Preview:
    store, row, view = call.store, find_visible(call, request.id), view_of(call, all_projects=True)
    visible = visible_rows(store.catalog, view.viewer)
    echoes = [e for e in echoes_in_scope(store, [row], call.now)[row.id] if visible[e.number]]
    statements = filter(None, map(view.statement, sorted(view.graph.ledger.citing.get(row.id, ()))))
    claims = {claim.id: claim for claim in map(view.graph.claim_of, statements) if claim}
    length = excerpt_length(PREVIEW_LIMIT)
    return Preview(
        row=Summary(**summarise(store, row, LONGEST_EXCERPT)),
        echoes=[Summary(**summarise(store, echo, length)) for echo in echoes[:PREVIEW_LIMIT]],
        echo_count=len(echoes),
        claims=[claim_record(store, claim) for claim in list(claims.values())[:PREVIEW_LIMIT]],
    )


class Recoverable(Record):
    id: str
    kind: str
    content: str
    forgotten_at: args.Timestamp
    recoverable_until: args.Timestamp


class Recoverables(Reply):
    rows: list[Recoverable]
    total: int

    def text(self) -> str:
        return "\n".join(f"{row.id} {row.content}" for row in self.rows)


@operation("forgotten_list", "read")
def list_forgotten(call: Call, request: PageRequest) -> Recoverables:
    """Only a person sees forgotten text, so as to choose what to recover."""
    require_person(call, "see what was forgotten")
    catalog = call.store.catalog
    known = in_scope(catalog, viewer_of(call, all_projects=True))
    numbers = np.flatnonzero(known & catalog.where("state", "forgotten"))[::-1]
    page = call.store.evidence.fetch(numbers[request.offset : request.offset + request.limit])
    rows = [
        Recoverable(
            id=row.id,
            kind=row.kind,
            content=one_line(row.content, excerpt_length(request.limit)),
            forgotten_at=row.forgotten_at,
            recoverable_until=row.forgotten_at + RECOVERABLE_FOR,
        )
        for row in page
        if row.forgotten_at
    ]
    return Recoverables(rows=rows, total=len(numbers))
