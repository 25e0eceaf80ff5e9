"""The `memory_search` operation."""

from datetime import datetime

import numpy as np
from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.memory.filters import Filters
from signet_mcp.memory.reading import count_accesses
from signet_mcp.memory.summary import Summary, excerpt_length, footnotes, summarise
from signet_mcp.memory.visibility import visible_passages
from signet_mcp.operation import Call, Reply, operation
from signet_mcp.recall.arms import keyword_scores, meaning_of, vector_scores
from signet_mcp.recall.fusion import Ranked, fuse
from signet_store.catalog import Mask


class SearchRequest(Filters):
    """Search what the user and their agents have saved or said, by keyword and by meaning.
    Ask in plain words. Covers this project and global memory."""

    query: args.Query
    limit: args.Limit = 10
    now: args.Moment | None = Field(None, description='The date that "last week" counts from.')


class Hit(Summary):
    score: float


class Found(Reply):
    hits: list[Hit]
    degraded: list[str]

    def text(self) -> str:
        lines = [hit.line() for hit in self.hits] or ["Nothing found."]
        return "\n".join([*lines, *footnotes(self.hits, self.degraded)])


@operation("memory_search", "free")
def search_memory(call: Call, request: SearchRequest) -> Found:
    return find_hits(call, request, counted=True)


def find_hits(call: Call, request: SearchRequest, *, counted: bool = False) -> Found:
    store, now = call.store, request.now or call.now
    meaning = meaning_of(call.runtime, request.query)
    with store.lock:
        visible = visible_passages(store.catalog, _current_rows(call, request, now))
        keywords = keyword_scores(call.runtime, request.query, visible)
        cosines = vector_scores(meaning, visible, keywords)
        ranked = fuse(store.catalog, keywords, cosines, now, request.limit)
        if counted:
            count_accesses(call, [each.row for each in ranked])
        degraded = [*meaning.degraded(visible), *request.degraded(call)]
        return Found(hits=_hits(call, ranked), degraded=degraded)


def _current_rows(call: Call, request: SearchRequest, now: datetime) -> Mask:
    """A fact that has expired is found only by a search that looks back to when it held."""
    earliest = min(filter(None, (now, request.since, request.until)))
    expired = call.store.catalog.rows["valid_until"] < earliest.timestamp()
    return request.rows(call) & np.logical_not(expired)


def _hits(call: Call, ranked: list[Ranked]) -> list[Hit]:
    rows = call.store.evidence.fetch(each.row for each in ranked)
    length = excerpt_length(len(rows))
    return [
        Hit(**summarise(call.store, row, length, each.start), score=round(each.score, 4))
        for row, each in zip(rows, ranked, strict=True)
    ]
