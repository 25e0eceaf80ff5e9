"""The `memory_search` and `session_search` operations."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.summary import Summary, count_accesses, footnotes, summarise
from signet_mcp.core.visibility import Filters, Viewer
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.outdated import outdated_note
from signet_mcp.features.knowledge.view import View
from signet_mcp.features.recall.claims import answering, is_told_by, summarise_claim
from signet_mcp.features.recall.excerpts import best_start, lengths_of
from signet_mcp.features.recall.ranking import TURNS_PER_SESSION, Ranked, SearchEngine, ranking
from signet_mcp.language.terms import query_terms
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import unbroken
from signet_store.records import Evidence, Kind

MOST_CLAIMS = 3  # Beside evidence.
# Of the query's words, by rarity: enough for a claim to be shown, and to take a weak hit's place.
FAIR_SHARE, STRONG_SHARE = 0.4, 0.75
CLAIM_LENGTH = 400
# Sessions past the first few are shown by their best turn alone.
SESSIONS_IN_FULL = 3

MORE_HITS = "There may be more: raise `limit`. A lower one shows more of each."
MORE_TURNS = "memory_get with an id and `context` shows the turns around it."


class SearchRequest(Filters):
    """Search what the user and their agents have saved or said, by keyword and by meaning.
    Ask in plain words. Covers this project and global memory."""

    kind: Literal[Kind, "claim"] | None = None  # type: ignore[assignment]
    query: args.Query
    limit: args.Limit = 10
    now: args.Moment | None = Field(None, description='The date that "last week" counts from.')


class Hit(Summary):
    score: float
    trust: str | None = None  # Of a claim.
    points: dict[str, float] | None = None  # Each arm's part, when an explanation was asked for.
    outdated: str | None = None

    def labels(self) -> list[str]:
        outdated = self.outdated and f"outdated: {self.outdated}"
        return [*super().labels(), *filter(None, (self.trust, outdated))]

    def line(self) -> str:
        if self.points is None:
            return super().line()
        parts = ", ".join(f"{arm} {points:+.2f}" for arm, points in self.points.items())
        return f"{super().line()}\n= {sum(self.points.values()):.2f} points: {parts}"


class Found(Reply):
    hits: list[Hit]
    degraded: list[str]
    # What the text says besides the hits, since some harnesses show a model only the structure.
    notes: list[str] | None = None

    def text(self) -> str:
        lines = [hit.line() for hit in self.hits] or ["Nothing found."]
        return "\n".join([*lines, *(self.notes or ())])


@operation("memory_search", "free", "readonly", remote=True)
def search_memory(call: Call, request: SearchRequest, engine: SearchEngine) -> Found:
    return find_hits(call, engine, request, counted=True, with_claims=True)


@operation("explain_search", "free", "readonly", remote=True)
def explain_search(call: Call, request: SearchRequest, engine: SearchEngine) -> Found:
    return find_hits(call, engine, request, explained=True, with_claims=True)


def find_hits(
    call: Call,
    engine: SearchEngine,
    request: SearchRequest,
    *,
    counted: bool = False,
    explained: bool = False,
    with_claims: bool = False,
) -> Found:
    with ranking(call, engine, request.query, request, request.now, request.limit) as (
        fusion,
        degraded,
    ):
        ranked = fusion.rows(request.limit)
        if counted:
            count_accesses(call, [each.best.row for each in ranked])
        hits = as_hits(call, engine, request.query, ranked, explained=explained)
        if with_claims and request.kind in (None, "claim"):
            claims = _answering(engine, request, fusion.viewer)
            hits = _with_claims(call, request, claims, ranked, hits)
        notes = [MORE_HITS] * (len(hits) == request.limit) + footnotes(hits, degraded)
        return Found(hits=hits, degraded=degraded, notes=notes or None)


def _with_claims(
    call: Call,
    request: SearchRequest,
    answers: Sequence[tuple[Claim, float]],
    ranked: Sequence[Ranked],
    hits: list[Hit],
) -> list[Hit]:
    """Claims come last. They fill free places, and take only those of hits that share no word."""
    shown = {each.best.row: hit.content for each, hit in zip(ranked, hits, strict=True)}
    most = request.limit if request.kind else MOST_CLAIMS
    found = [(claim, share) for claim, share in answers if request.kind or share >= FAIR_SHARE]
    found = [(claim, share) for claim, share in found if not is_told_by(claim, shown)][:most]
    kept, strong = len(hits), sum(share >= STRONG_SHARE for _, share in found)
    while kept > max(request.limit - strong, 1) and not ranked[kept - 1].points["words"]:
        kept -= 1
    ceiling = hits[kept - 1].score if kept else 1.0
    claims = [
        Hit(**summarise_claim(call.store, claim, CLAIM_LENGTH), score=round(ceiling * share, 4))
        for claim, share in found
    ]
    return [*hits[:kept], *claims][: request.limit]


def _answering(
    engine: SearchEngine, request: SearchRequest, viewer: Viewer
) -> list[tuple[Claim, float]]:
    if engine.knowledge.graph().index.by_term.keys().isdisjoint(query_terms(request.query)):
        return []
    view = View(engine.knowledge, viewer)
    rows = request.model_copy(update={"kind": None}).rows_for(view.store.catalog, viewer)
    return answering(view, request.query, rows, request.limit + MOST_CLAIMS)


def as_hits(
    call: Call,
    engine: SearchEngine,
    query: str,
    ranked: Sequence[Ranked],
    *,
    explained: bool = False,
) -> list[Hit]:
    rows = call.store.evidence.fetch(each.best.row for each in ranked)
    lengths, graph = lengths_of(rows, len(rows)), engine.knowledge.graph()
    return [
        Hit(
            **_excerpt(call, row, each.best.start, length, query),
            score=each.score,
            outdated=outdated_note(graph, row, call.caller.agent),
            points=each.explanation() if explained else None,
        )
        for row, each, length in zip(rows, ranked, lengths, strict=True)
    ]


def _excerpt(call: Call, row: Evidence, start: int, length: int, query: str) -> dict[str, Any]:
    return summarise(call.store, row, length, best_start(call.store, row, start, length, query))


class SessionsRequest(Request):
    """Find past conversations, from any harness, by topic or by a pasted issue or error."""

    query: args.Query
    limit: args.Limit = 10
    now: args.Moment | None = Field(None, description='The date that "last week" counts from.')
    project: args.Sentence | None = None
    all_projects: bool = False


class Excerpt(Record):
    id: str
    speaker: str | None = None
    content: str
    locator: str | None = None

    def line(self) -> str:
        # Indented, so that stored text cannot pass for the start of another session.
        return unbroken(f"  {self.id} {self.speaker}: ") + "\n    ".join(self.content.splitlines())


class Session(Record):
    session_key: str | None
    harness: str | None
    time: args.Timestamp  # Of its best turn.
    project: str | None = None
    score: float
    excerpts: list[Excerpt]

    def line(self) -> str:
        labels = ", ".join(filter(None, [f"{self.time:%Y-%m-%d}", self.harness, self.project]))
        excerpts = [excerpt.line() for excerpt in self.excerpts]
        return "\n".join([unbroken(f"session {self.session_key} ({labels})"), *excerpts])


class Sessions(Reply):
    sessions: list[Session]
    degraded: list[str]
    notes: list[str] | None = None

    def text(self) -> str:
        lines = [session.line() for session in self.sessions] or ["Nothing found."]
        return "\n".join([*lines, *(self.notes or ())])


@operation("session_search", "free", "readonly", remote=True)
def search_sessions(call: Call, request: SessionsRequest, engine: SearchEngine) -> Sessions:
    filters = Filters.model_validate(
        {"kind": "turn", "project": request.project, "all_projects": request.all_projects}
    )
    turns = request.limit * TURNS_PER_SESSION
    with ranking(call, engine, request.query, filters, request.now, turns) as (fusion, degraded):
        sessions = _sessions(call, request.query, fusion.sessions(request.limit))
    notes = [MORE_TURNS] * bool(sessions) + [MORE_HITS] * (len(sessions) == request.limit)
    notes += footnotes([], degraded)
    return Sessions(sessions=sessions, degraded=degraded, notes=notes or None)


def _sessions(call: Call, query: str, ranked: Sequence[Ranked]) -> list[Session]:
    shown = [each.matches if n < SESSIONS_IN_FULL else [each.best] for n, each in enumerate(ranked)]
    # Every session's best turn has a larger share than any further one.
    matches = [*(each[0] for each in shown), *(match for each in shown for match in each[1:])]
    turns = call.store.evidence.fetch(match.row for match in matches)
    excerpts = {
        turn.number: Summary(**_excerpt(call, turn, match.start, length, query))
        for turn, match, length in zip(turns, matches, lengths_of(turns, len(shown)), strict=True)
    }
    return [
        _session([excerpts[match.row] for match in its_matches], best.harness, each.score)
        for each, its_matches, best in zip(ranked, shown, turns, strict=False)
    ]


def _session(turns: list[Summary], harness: str | None, score: float) -> Session:
    return Session(
        session_key=turns[0].session_key,
        harness=harness,
        time=turns[0].time,
        project=turns[0].project,
        score=score,
        excerpts=[Excerpt.model_validate(turn, from_attributes=True) for turn in turns],
    )
