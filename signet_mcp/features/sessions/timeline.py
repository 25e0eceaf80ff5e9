"""The dashboard's timeline: sessions by project and branch, or those that match a search."""

import time

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label
from signet_mcp.core.summary import SHORTEST_EXCERPT, Summary, summarise
from signet_mcp.core.visibility import viewer_of
from signet_mcp.features.capture.actions import checkouts_of
from signet_mcp.features.memory.browse import GLOBAL, PageRequest, around_match, homes_of, rows_in
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.recall.search import Excerpt, SessionsRequest, search_sessions
from signet_mcp.features.sessions.digest import Sessions
from signet_mcp.features.sessions.operations import SessionSummary
from signet_mcp.schema import Reply

MOST_MATCHES = 100
HANDOVER_SECONDS = 0.001  # A lock that is taken again at once passes over those that wait for it.


class TimelineRequest(PageRequest):
    query: args.Query | None = None
    project: args.Sentence | None = None  # Or "global". Default: every project.
    branch: args.Name | None = None


class Entry(SessionSummary):
    opening: Summary
    turns: int
    files: int
    last_time: args.Timestamp  # As `time`, for a released dashboard that is still running.
    match: Excerpt | None


class Timeline(Reply):
    sessions: list[Entry]
    total: int
    branches: list[str]  # Of the project's sessions, the latest first.
    is_capped: bool
    degraded: list[str]

    def text(self) -> str:
        return "\n".join(session.line() for session in self.sessions)


@operation("session_page", "free", "readonly")
def timeline(call: Call, request: TimelineRequest, engine: SearchEngine) -> Timeline:
    """The most recently active first, or with a query the best match."""
    store = call.store
    matches, degraded = _search(call, request, engine)
    with store.lock:
        sessions = _sessions(call, engine)
        rows = rows_in(store.catalog, homes_of(call, request.project)) & sessions.turns
        found = sessions.threads(rows)
        known = checkouts_of(store, [name for threads in found for name in threads])
        branch_of = {name: there.branch for name, there in known.items() if there.branch}
        branches = [branch_of[name] for threads in found for name in threads if name in branch_of]
        match_in: dict[str, Excerpt] = {}
        if request.query:
            own = {name: threads for threads in found for name in threads}
            numbers, found = store.evidence.numbers_of([each.id for each in matches]), []
            for match in (each for each in matches if rows[numbers[each.id]]):
                threads = own[str(store.catalog.label("session", numbers[match.id]))]
                if match_in.setdefault(threads[0], match) is match:
                    found.append(threads)
        if request.branch:
            found = [each for each in found if request.branch in map(branch_of.get, each)]
    page = found[request.offset : request.offset + request.limit]
    entries = (_entry(call, engine, each, match_in.get(each[0]), request.query) for each in page)
    return Timeline(
        sessions=list(filter(None, entries)),
        total=len(found),
        branches=list(dict.fromkeys(branches)),
        is_capped=len(matches) == MOST_MATCHES,
        degraded=degraded,
    )


def _sessions(call: Call, engine: SearchEngine) -> Sessions:
    return Sessions.seen_by(call.store, engine.knowledge, viewer_of(call, all_projects=True))


def _search(
    call: Call, request: TimelineRequest, engine: SearchEngine
) -> tuple[list[Excerpt], list[str]]:
    """Each matching session's best turn."""
    if not request.query:
        return [], []
    project = None if request.project == GLOBAL else request.project
    asked = SessionsRequest(
        query=request.query, limit=MOST_MATCHES, project=project, all_projects=not project
    )
    found = search_sessions.run(call, asked, engine)
    return [session.excerpts[0] for session in found.sessions], found.degraded


def _entry(
    call: Call, engine: SearchEngine, threads: list[str], match: Excerpt | None, query: str | None
) -> Entry | None:
    """A page of digests would keep hooks from the store for too long, so each takes the lock."""
    store = call.store
    time.sleep(HANDOVER_SECONDS)
    with store.lock:
        digest = _sessions(call, engine).digest(threads)
        if not len(digest.numbers):  # Forgotten meanwhile.
            return None
        [first] = store.evidence.fetch(digest.main_thread[:1])
        if match and query and (turn := store.evidence.find(match.id)):
            match.content = around_match(store, turn, match.content, query)
        label = project_label(store, digest.tail[-1].project)
        return Entry(
            **dict(SessionSummary.of(digest)) | {"project": label},
            opening=Summary(**summarise(store, first, 2 * SHORTEST_EXCERPT)),
            turns=len(digest.numbers),
            files=len(digest.files),
            last_time=digest.ended,
            match=match,
        )
