"""The `memory_search` operation, and the same search with its reasons."""

from collections.abc import Sequence

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.memory.filters import Filters
from signet_mcp.memory.reading import count_accesses
from signet_mcp.memory.summary import Summary, excerpt_length, footnotes, summarise
from signet_mcp.operation import Call, Reply, operation
from signet_mcp.recall.fusion import Ranked
from signet_mcp.recall.ranking import ranking


class SearchRequest(Filters):
    """Search what the user and their agents have saved or said, by keyword and by meaning.
    Ask in plain words. Covers this project and global memory."""

    query: args.Query
    limit: args.Limit = 10
    now: args.Moment | None = Field(None, description='The date that "last week" counts from.')


class Hit(Summary):
    score: float
    points: dict[str, float] | None = None  # Each arm's part, when an explanation was asked for.

    def line(self) -> str:
        if self.points is None:
            return super().line()
        parts = ", ".join(f"{arm} {points:+.2f}" for arm, points in self.points.items())
        return f"{super().line()}\n= {sum(self.points.values()):.2f} points: {parts}"


class Found(Reply):
    hits: list[Hit]
    degraded: list[str]

    def text(self) -> str:
        lines = [hit.line() for hit in self.hits] or ["Nothing found."]
        return "\n".join([*lines, *footnotes(self.hits, self.degraded)])


@operation("memory_search", "free")
def search_memory(call: Call, request: SearchRequest) -> Found:
    return find_hits(call, request, counted=True)


@operation("explain_search", "free")
def explain_search(call: Call, request: SearchRequest) -> Found:
    return find_hits(call, request, explained=True)


def find_hits(
    call: Call, request: SearchRequest, *, counted: bool = False, explained: bool = False
) -> Found:
    with ranking(call, request.query, request, request.now, request.limit) as (fusion, degraded):
        ranked = fusion.rows(request.limit)
        if counted:
            count_accesses(call, [each.best.row for each in ranked])
        return Found(hits=as_hits(call, ranked, explained=explained), degraded=degraded)


def as_hits(call: Call, ranked: Sequence[Ranked], *, explained: bool = False) -> list[Hit]:
    rows = call.store.evidence.fetch(each.best.row for each in ranked)
    length = excerpt_length(len(rows))
    return [
        Hit(
            **summarise(call.store, row, length, each.best.start),
            score=each.score,
            points=each.explanation() if explained else None,
        )
        for row, each in zip(rows, ranked, strict=True)
    ]
