"""Reads for the dashboard: activity by day, a quote in its context, and transcripts."""

import re
from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.summary import SHORTEST_EXCERPT, Summary, summarise
from signet_mcp.core.visibility import deliverable_text, find_visible, viewer_of, visible_rows
from signet_mcp.errors import SignetError
from signet_mcp.schema import Record, Reply, Request

DAY_SECONDS = 86400


class ActivityRequest(Request):
    days: int = Field(30, ge=1, le=366)


class Day(Record):
    date: date
    memories: int
    turns: int


class Activity(Reply):
    days: list[Day]
    harnesses: list[str]  # Those that are connected.

    def text(self) -> str:
        return "\n".join(f"{day.date}: {day.memories} saved, {day.turns} said" for day in self.days)


@operation("activity", "read", "readonly")
def recent_activity(call: Call, request: ActivityRequest) -> Activity:
    """Days are in UTC, oldest first."""
    catalog = call.store.catalog
    ago = call.now.timestamp() // DAY_SECONDS - catalog.rows["occurred_at"] // DAY_SECONDS
    rows = visible_rows(catalog, viewer_of(call, all_projects=True))
    rows &= (ago >= 0) & (ago < request.days)
    memories, turns = (
        np.bincount(ago[rows & catalog.where("kind", kind)].astype(int), minlength=request.days)
        for kind in ("memory", "turn")
    )
    days = [
        Day(
            date=call.now.date() - timedelta(days=n), memories=int(memories[n]), turns=int(turns[n])
        )
        for n in reversed(range(request.days))
    ]
    return Activity(days=days, harnesses=sorted(call.runtime.settings.harnesses))


CONTEXT_CHARACTERS = 400


class QuoteRequest(Request):
    source_ref: args.Name
    quote: args.Sentence


class InContext(Reply):
    before: str
    quote: str
    after: str

    def text(self) -> str:
        return f"{self.before}«{self.quote}»{self.after}"


@operation("quote_in_context", "read", "readonly")
def quote_in_context(call: Call, request: QuoteRequest) -> InContext:
    """A quote of a structured payload is not in the text, and comes back by itself."""
    text = deliverable_text(call.store, find_visible(call, request.source_ref))
    match = re.search(r"\s+".join(map(re.escape, request.quote.split())), text)
    if match is None:
        return InContext(before="", quote=request.quote, after="")
    start, stop = max(match.start() - CONTEXT_CHARACTERS, 0), match.end() + CONTEXT_CHARACTERS
    return InContext(
        before="…" * (start > 0) + text[start : match.start()],
        quote=match[0],
        after=text[match.end() : stop] + "…" * (stop < len(text)),
    )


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


@operation("session_page", "read", "readonly")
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


@operation("session_read", "read", "readonly")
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
