"""Reads for the dashboard: rows by search or filter, activity, quotes in context, transcripts."""

import re
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label, require_project
from signet_mcp.core.summary import Summary, summarise
from signet_mcp.core.visibility import (
    Viewer,
    deliverable_text,
    find_visible,
    viewer_of,
    visible_rows,
)
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.outdated import outdated_note
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import Hit, SearchRequest, find_hits
from signet_mcp.language.highlights import best_window
from signet_mcp.schema import Record, Reply, Request
from signet_store.catalog import Catalog, Mask
from signet_store.records import Evidence
from signet_store.store import Store

GLOBAL = "global"  # In place of a project, for what belongs to none.
ROW_CHARACTERS, SEARCHED_CHARACTERS = 320, 2000


class PageRequest(Request):
    limit: args.Limit = 25
    offset: args.Offset = 0


Homes = Sequence[str | None] | None  # Project ids, in which None is global. None is every project.


def homes_of(call: Call, project: str | None) -> Homes:
    """Its own alone: an agent in a project also sees what is global."""
    if project is None:
        return None
    return (
        [None] if project == GLOBAL else require_project(call.store, call.caller.cwd, project).ids
    )


def rows_in(catalog: Catalog, homes: Homes) -> Mask:
    return (
        np.ones(len(catalog.rows), np.bool_) if homes is None else catalog.where("project", *homes)
    )


class BrowseRequest(SearchRequest):
    query: args.Query = ""  # With none, the newest come first.
    limit: args.Limit = 25
    offset: args.Offset = 0
    all_projects: bool = True
    only_project: args.Sentence | None = None  # Or "global".
    pinned: bool = False
    _homes: Homes = None

    def viewer(self, call: Call) -> Viewer:
        self._homes = homes_of(call, self.only_project)  # Rows are chosen with no store to ask.
        return super().viewer(call)

    def rows_for(self, catalog: Catalog, viewer: Viewer) -> Mask:
        rows = super().rows_for(catalog, viewer) & rows_in(catalog, self._homes)
        return rows & catalog.rows.flag("pinned") if self.pinned else rows


class Rows(Reply):
    rows: list[Hit]
    total: int  # Of a search, only enough to show whether there is another page.
    is_capped: bool = False  # This is the last page of a search that may have more matches.
    degraded: list[str] = Field(default_factory=list)

    def text(self) -> str:
        return "\n".join(row.line() for row in self.rows)


@operation("memory_page", "free", "readonly")
def browse_rows(call: Call, request: BrowseRequest, engine: SearchEngine) -> Rows:
    store, stop = call.store, request.offset + request.limit
    if not request.query:
        with store.lock:
            wanted = request.model_copy(update={"kind": request.kind or "memory"}).rows(call)
            numbers = store.catalog.newest_first(wanted)
            page = store.evidence.fetch(numbers[request.offset : stop])
            return Rows(rows=[_listed(call, engine, row) for row in page], total=len(numbers))
    search = request.model_copy(update={"limit": min(stop + 1, args.MAX_LIMIT)})
    found = find_hits(call, engine, search, explained=True, with_claims=True)
    hits = found.hits[request.offset : stop]
    with store.lock:
        rows = store.evidence.find_all(hit.id for hit in hits)
        for hit, row in ((hit, rows[hit.id]) for hit in hits if hit.id in rows):
            hit.content = around_match(store, row, hit.content, request.query)
            hit.project = project_label(store, row.project)
    is_capped = stop >= len(found.hits) == args.MAX_LIMIT
    return Rows(rows=hits, total=len(found.hits), is_capped=is_capped, degraded=found.degraded)


def _listed(call: Call, engine: SearchEngine, row: Evidence) -> Hit:
    outdated = outdated_note(engine.knowledge.graph(), row, call.caller.agent)
    return Hit(**labelled(call.store, row, ROW_CHARACTERS), score=0, outdated=outdated)


def labelled(store: Store, row: Evidence, length: int) -> dict[str, Any]:
    """The fields of a `Summary`, with its project told from others of that name."""
    return summarise(store, row, length) | {"project": project_label(store, row.project)}


def around_match(store: Store, row: Evidence, excerpt: str, query: str) -> str:
    """An excerpt for a model opens at a clause, and may end before the words that matched."""
    if store.catalog.label("state", row.number) != "active":  # Since the search let go of the lock.
        return excerpt
    text, start = deliverable_text(store, row), 0
    if len(text) > ROW_CHARACTERS:
        start = max(text.find(excerpt.strip("…")), 0)
        start += best_window(text[start : start + SEARCHED_CHARACTERS], query, ROW_CHARACTERS)
    stop = start + ROW_CHARACTERS
    return "…" * (start > 0) + text[start:stop].strip() + "…" * (stop < len(text))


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
    """Days are the machine's own, oldest first."""
    catalog, today = call.store.catalog, call.now.astimezone().date()
    dates = [today - timedelta(days=n) for n in range(request.days - 1, -2, -1)]
    edges = [datetime.combine(each, time.min).timestamp() for each in dates]
    rows = visible_rows(catalog, viewer_of(call, all_projects=True))
    memories, turns = (
        np.histogram(catalog.rows["occurred_at"][rows & catalog.where("kind", kind)], edges)[0]
        for kind in ("memory", "turn")
    )
    days = [
        Day(date=each, memories=saved, turns=said)
        for each, saved, said in zip(dates, memories.tolist(), turns.tolist(), strict=False)
    ]
    return Activity(days=days, harnesses=sorted(call.runtime.settings.harnesses))


CONTEXT_CHARACTERS = 400


class QuoteRequest(Request):
    source_ref: args.Name
    quote: args.Query


class InContext(Reply):
    before: str
    quote: str
    after: str
    kind: str
    previous: Summary | None  # The turn that the user was answering.

    def text(self) -> str:
        return f"{self.before}«{self.quote}»{self.after}"


@operation("quote_in_context", "read", "readonly")
def quote_in_context(call: Call, request: QuoteRequest) -> InContext:
    return in_context(call, request.source_ref, request.quote)


def in_context(call: Call, source: str, quote: str, reach: int = CONTEXT_CHARACTERS) -> InContext:
    """A quote of a structured payload is not in the text, and comes back by itself."""
    row = find_visible(call, source)
    text, previous = deliverable_text(call.store, row), _answered(call, row, reach)
    match = re.search(r"\s+".join(map(re.escape, quote.split())), text)
    if match is None:
        return InContext(before="", quote=quote, after="", kind=row.kind, previous=previous)
    start, stop = max(match.start() - reach, 0), match.end() + reach
    return InContext(
        before="…" * (start > 0) + text[start : match.start()],
        quote=match[0],
        after=text[match.end() : stop] + "…" * (stop < len(text)),
        kind=row.kind,
        previous=previous,
    )


def _answered(call: Call, row: Evidence, length: int) -> Summary | None:
    if row.origin != "user" or row.session is None:
        return None
    turns = _turns(call, row.session)
    earlier = call.store.evidence.fetch(turns[turns < row.number][-1:])
    return Summary(**summarise(call.store, earlier[0], length)) if earlier else None


TURN_CHARACTERS = 4000


class TranscriptRequest(Request):
    turn: args.Name  # Any turn of the session.
    limit: args.Limit = 50
    offset: args.Offset | None = None  # Default: the page that holds `turn`.


class Turn(Summary):
    role: str | None


class Transcript(Reply):
    session_key: str | None
    harness: str | None
    project_id: str | None
    project: str | None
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
    turns = _turns(call, named.session)
    offset = request.offset
    if offset is None:
        offset = int(np.searchsorted(turns, named.number)) // request.limit * request.limit
    rows = store.evidence.fetch(turns[offset : offset + request.limit])
    return Transcript(
        session_key=named.session_key,
        harness=named.harness,
        project_id=store.projects.survivor(named.project),
        project=project_label(store, named.project),
        turns=[Turn(**summarise(store, row, TURN_CHARACTERS), role=row.role) for row in rows],
        offset=offset,
        total=len(turns),
    )


def _turns(call: Call, session: str) -> NDArray[np.intp]:
    catalog = call.store.catalog
    visible = visible_rows(catalog, viewer_of(call, all_projects=True))
    return np.flatnonzero(
        visible & catalog.where("kind", "turn") & catalog.where("session", session)
    )
