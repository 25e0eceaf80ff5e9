"""Listing sessions, and reading one from its start."""

import numpy as np
from numpy.typing import NDArray

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.memory.summary import SHORTEST_EXCERPT, Summary, summarise
from signet_mcp.memory.visibility import find_visible, viewer_of, visible_rows
from signet_mcp.operation import Call, Record, Reply, Request, operation

TURN_CHARACTERS = 4000


class PageRequest(Request):
    limit: args.Limit = 25
    offset: args.Offset = 0


class Session(Record):
    opening: Summary
    harness: str | None
    turns: int
    last_time: args.Timestamp


class Sessions(Reply):
    sessions: list[Session]
    total: int

    def text(self) -> str:
        return "\n".join(session.opening.line() for session in self.sessions)


@operation("session_list", "read")
def list_sessions(call: Call, request: PageRequest) -> Sessions:
    """The most recently active first."""
    store, turns = call.store, _turns(call)
    sessions, times = store.catalog.rows["session"][turns], store.catalog.rows["occurred_at"][turns]
    _, first, position, sizes = np.unique(
        sessions, return_index=True, return_inverse=True, return_counts=True
    )
    latest = np.full(len(first), -np.inf)
    np.maximum.at(latest, position, times)
    page = np.lexsort((-first, -latest))[request.offset : request.offset + request.limit]
    return Sessions(
        sessions=[
            Session(
                opening=Summary(**summarise(store, row, 2 * SHORTEST_EXCERPT)),
                harness=row.harness,
                turns=int(sizes[at]),
                last_time=latest[at],
            )
            for at, row in zip(page, store.evidence.fetch(turns[first[page]]), strict=True)
        ],
        total=len(first),
    )


class TranscriptRequest(Request):
    turn: args.Name  # Any turn of the session.
    limit: args.Limit = 50
    offset: args.Offset | None = None  # Default: the page that holds `turn`.


class Turn(Summary):
    role: str | None


class Transcript(Reply):
    session_key: str | None
    harness: str | None
    turns: list[Turn]
    offset: int
    total: int

    def text(self) -> str:
        return "\n".join(turn.line() for turn in self.turns)


@operation("session_read", "read")
def read_session(call: Call, request: TranscriptRequest) -> Transcript:
    store, named = call.store, find_visible(call, request.turn)
    if named.session is None:
        raise SignetError(
            f"{named.id} is a {named.kind}, which is in no session. Give a turn's id."
        )
    turns = _turns(call)
    turns = turns[store.catalog.where("session", named.session)[turns]]
    offset = request.offset
    if offset is None:
        offset = int(np.searchsorted(turns, named.number)) // request.limit * request.limit
    rows = store.evidence.fetch(turns[offset : offset + request.limit])
    return Transcript(
        session_key=named.session_key,
        harness=named.harness,
        turns=[Turn(**summarise(store, row, TURN_CHARACTERS), role=row.role) for row in rows],
        offset=offset,
        total=len(turns),
    )


def _turns(call: Call) -> NDArray[np.intp]:
    catalog = call.store.catalog
    visible = visible_rows(catalog, viewer_of(call, all_projects=True))
    return np.flatnonzero(visible & catalog.where("kind", "turn"))
