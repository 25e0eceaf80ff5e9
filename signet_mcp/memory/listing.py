"""Listing memories, and the history of one."""

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.memory.changing import versions_of
from signet_mcp.memory.filters import Filters
from signet_mcp.memory.summary import Summary, excerpt_length, footnotes, summarise
from signet_mcp.memory.visibility import (
    deliverable_note,
    find_in_scope,
    in_scope,
    viewer_of,
    visible_rows,
)
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.text import unbroken
from signet_store.records import Kind


class ListRequest(Filters):
    """List memories, newest first."""

    kind: Kind | None = "memory"
    pinned: bool | None = None
    limit: args.Limit = 20
    offset: args.Offset = 0


class Listing(Reply):
    memories: list[Summary]
    total: int
    next_offset: int | None
    degraded: list[str]

    def text(self) -> str:
        lines = [memory.line() for memory in self.memories] or ["No memories here."]
        if self.next_offset:
            lines.append(f"{self.total:,} in all: ask again with offset {self.next_offset}.")
        return "\n".join([*lines, *footnotes(self.memories, self.degraded)])


@operation("memory_list", "read")
def list_memories(call: Call, request: ListRequest) -> Listing:
    store, columns = call.store, call.store.catalog.rows
    wanted = request.rows(call)
    if request.pinned is not None:
        wanted &= columns["pinned"] == request.pinned
    rows = store.catalog.newest_first(wanted)
    stop = request.offset + request.limit
    page = store.evidence.fetch(rows[request.offset : stop])
    return Listing(
        memories=[Summary(**summarise(store, row, excerpt_length(len(page)))) for row in page],
        total=len(rows),
        next_offset=stop if stop < len(rows) else None,
        degraded=request.degraded(call),
    )


class HistoryRequest(Request):
    id: args.Name


class Change(Record):
    id: str
    time: args.Timestamp
    event: str
    actor: str
    reason: str | None
    detail: str | None

    def line(self) -> str:
        notes = "".join(f": {note}" for note in (self.reason, self.detail) if note)
        what = unbroken(f"{self.event} by {self.actor}{notes}")
        return f"{args.format_moment(self.time)} {self.id} {what}"


class History(Reply):
    events: list[Change]
    versions: list[Summary] = Field(description="Those whose text may be shown, oldest first.")

    def text(self) -> str:
        return "\n".join([*map(Change.line, self.events), *map(Summary.line, self.versions)])


@operation("memory_history", "read")
def memory_history(call: Call, request: HistoryRequest) -> History:
    store, viewer = call.store, viewer_of(call, all_projects=True)
    known = in_scope(store.catalog, viewer)
    visible = visible_rows(store.catalog, viewer, ("active", "superseded"))
    chain = [
        row for row in versions_of(store, find_in_scope(call, request.id)) if known[row.number]
    ]
    length = excerpt_length(len(chain))
    return History(
        events=[
            Change(
                id=event.evidence,
                time=event.happened_at,
                event=event.event,
                actor=event.actor,
                reason=deliverable_note(store, chain[0], event.reason),
                detail=deliverable_note(store, chain[0], event.detail),
            )
            for event in store.history.of([row.id for row in chain])
        ],
        versions=[Summary(**summarise(store, row, length)) for row in chain if visible[row.number]],
    )
