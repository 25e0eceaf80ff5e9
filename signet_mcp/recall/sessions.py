"""The `session_search` operation."""

from collections.abc import Sequence

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.language.passages import PASSAGE_BYTES
from signet_mcp.memory.filters import Filters
from signet_mcp.memory.summary import Summary, excerpt_length, footnotes, summarise
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.recall.fusion import TURNS_PER_SESSION, Ranked
from signet_mcp.recall.ranking import ranking
from signet_mcp.text import unbroken
from signet_store.records import Evidence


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

    def text(self) -> str:
        lines = [session.line() for session in self.sessions]
        more = "memory_get with an id and `context` shows the turns around it."
        return "\n".join(
            [*lines, more if lines else "Nothing found.", *footnotes([], self.degraded)]
        )


@operation("session_search", "free")
def search_sessions(call: Call, request: SessionsRequest) -> Sessions:
    filters = Filters.model_validate(
        {"kind": "turn", "project": request.project, "all_projects": request.all_projects}
    )
    turns = request.limit * TURNS_PER_SESSION
    with ranking(call, request.query, filters, request.now, turns) as (fusion, degraded):
        return Sessions(sessions=_sessions(call, fusion.sessions(request.limit)), degraded=degraded)


def _sessions(call: Call, ranked: Sequence[Ranked]) -> list[Session]:
    fetched = call.store.evidence.fetch(match.row for each in ranked for match in each.matches)
    turns = {turn.number: turn for turn in fetched}
    length = min(excerpt_length(len(turns)), PASSAGE_BYTES)
    return [_session(call, each, turns, length) for each in ranked]


def _session(call: Call, ranked: Ranked, turns: dict[int, Evidence], length: int) -> Session:
    shown = [
        Summary(**summarise(call.store, turns[match.row], length, match.start))
        for match in ranked.matches
    ]
    return Session(
        session_key=shown[0].session_key,
        harness=turns[ranked.best.row].harness,
        time=shown[0].time,
        project=shown[0].project,
        score=ranked.score,
        excerpts=[Excerpt.model_validate(turn, from_attributes=True) for turn in shown],
    )
