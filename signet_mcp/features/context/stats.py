"""The `stats` operation: what was learned, what it cost to give, and what had to be said again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from typing import Annotated

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.visibility import Filters, Viewer, viewer_of, visible_rows
from signet_mcp.features.context.delivery import KEPT_DAYS, Epochs, InjectionRecord
from signet_mcp.features.context.sections.rules import BLOCKED, PAUSED
from signet_mcp.features.knowledge.view import View
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.operations import CATCH_UP_SECONDS
from signet_mcp.features.rules.rulebook import Rule, Rulebook
from signet_mcp.schema import Record, Reply, Request, Timestamp
from signet_mcp.text import counted, one_line
from signet_store.sessions import Injection

MOST_SHOWN = 10
_MOMENTS = {"start": "At session start", "prompt": "With a prompt", "tool": "At a tool call"}


class StatsRequest(Request):
    days: Annotated[int, Field(ge=1, le=KEPT_DAYS)] = KEPT_DAYS
    project: args.Sentence | None = None
    all_projects: bool = False
    # How long to read history for rules before answering that there is more.
    seconds: Annotated[float, Field(ge=0, le=CATCH_UP_SECONDS)] = CATCH_UP_SECONDS


class Learned(Record):
    rules: int
    candidates: int
    retired_rules: int
    claims: int
    memories: int


class Cost(Record):
    count: int
    bytes: int

    @classmethod
    def of(cls, injections: Iterable[Injection]) -> "Cost":
        sizes = [each.size for each in injections]
        return cls(count=len(sizes), bytes=sum(sizes))

    def line(self) -> str:
        average = f", {self.bytes // self.count:,} on average" if self.count > 1 else ""
        return f"{counted(self.count, 'time')}, {self.bytes:,} bytes{average}"


class Given(Cost):
    sessions: int
    by_moment: dict[str, Cost]
    paused: int
    blocked: int


class Repeated(Record):
    id: str
    rule: str
    project: str | None
    times: int
    first: Timestamp
    last: Timestamp

    def line(self) -> str:
        when = f"{self.times} times, last on {self.last.astimezone():%Y-%m-%d}"
        return f"{self.id} ({when}): {one_line(self.rule, 200)}"


class Day(Record):
    day: date
    rules: int = 0
    said_again: int = 0
    given: int = 0
    bytes: int = 0
    paused: int = 0
    blocked: int = 0


class Stats(Reply):
    days: int
    learned: Learned
    given: Given
    said_again: list[Repeated]
    by_day: list[Day]  # Oldest first, by the machine's local time.
    degraded: list[str]

    def text(self) -> str:
        learned, given = self.learned, self.given
        counts = [counted(learned.rules, "rule"), counted(learned.candidates, "candidate")]
        counts += [counted(learned.claims, "claim")]
        counts += [counted(learned.memories, "memory", "memories")]
        lines = [f"Learned: {', '.join(counts)}."]
        whom = f"{counted(given.sessions, 'session')} in the last {counted(self.days, 'day')}"
        lines.append(f"Given to {whom}: {given.line()}.")
        lines += [f"  {_MOMENTS.get(k, k)}: {cost.line()}" for k, cost in given.by_moment.items()]
        lines.append(f"  Calls paused: {given.paused:,}. Calls blocked: {given.blocked:,}.")
        lines.append(f"You had to say again: {counted(len(self.said_again), 'rule')}.")
        lines += [f"  {each.line()}" for each in self.said_again[:MOST_SHOWN]]
        if self.said_again:
            lines.append("`signet rules enforce ID` denies the calls that break a rule.")
        if self.degraded:
            lines.append(f"Degraded, so this may be incomplete: {', '.join(self.degraded)}.")
        return "\n".join(lines)


@operation("stats", "free", "readonly")
def stats(call: Call, request: StatsRequest, learner: RuleLearner, epochs: Epochs) -> Stats:
    """An agent sees what its own sessions were given, and a person everyone's."""
    learner.catch_up(request.seconds)
    first_day = _day_of(call.now) - timedelta(days=request.days - 1)
    since = datetime.combine(first_day, datetime.min.time()).astimezone()
    with call.store.lock:
        viewer = viewer_of(call, request.project, all_projects=request.all_projects)
        book = Rulebook(learner.knowledge, viewer)
        learned = _learned(call, View(learner.knowledge, viewer), book)
        sayings = {rule: _sayings(call, rule) for rule in book.with_status("active")}
        repeated = [_repeated(call, rule, at) for rule, at in sayings.items() if len(at) > 1]
        injections = _injections(call, epochs, viewer, since)
        degraded = Filters.model_validate({"project": request.project}).degraded(call)
    days = [first_day + timedelta(days=n) for n in range(request.days)]
    return Stats(
        days=request.days,
        learned=learned,
        given=_given(injections),
        said_again=sorted(repeated, key=lambda each: (each.times, each.last), reverse=True),
        by_day=_by_day(days, sayings.values(), injections),
        degraded=degraded + ["rules_pending"] * learner.is_behind,
    )


def _learned(call: Call, view: View, book: Rulebook) -> Learned:
    catalog, claims = call.store.catalog, view.visible(view.graph.index.active)
    memories = visible_rows(catalog, view.viewer) & catalog.where("kind", "memory")
    return Learned(
        rules=len(book.with_status("active")),
        candidates=len(book.with_status("candidate")),
        retired_rules=len(book.with_status("retired")),
        claims=sum(claim.kind == "claim" and not claim.words.is_rule for claim in claims),
        memories=int(memories.sum()),
    )


def _sayings(call: Call, rule: Rule) -> list[datetime]:
    """When the user said it, oldest first. An agent's save of their words is no second saying."""
    catalog = call.store.catalog
    own = [row for row in rule.rows if catalog.label("origin", row) in ("user", "person")]
    typed = [row for row in own if catalog.label("kind", row) == "turn"]
    rows = typed or sorted(own or rule.rows)[:1]
    return sorted(filter(None, (catalog.moment("occurred_at", row) for row in rows)))


def _repeated(call: Call, rule: Rule, said_at: list[datetime]) -> Repeated:
    return Repeated(
        id=rule.id,
        rule=rule.text,
        project=project_name(call.store, rule.project),
        times=len(said_at),
        first=said_at[0],
        last=said_at[-1],
    )


def _injections(call: Call, epochs: Epochs, viewer: Viewer, since: datetime) -> list[Injection]:
    found = epochs.table.since(None if call.caller.person else call.caller.agent, since)
    if viewer.projects is None:
        return found
    homes: set[str | None] = set(viewer.projects) or {None}
    return [each for each in found if each.project in homes]


def _given(injections: Sequence[Injection]) -> Given:
    by_moment: dict[str, list[Injection]] = {moment: [] for moment in _MOMENTS}
    for each in injections:
        by_moment.setdefault("start" if each.event == "repeat" else each.event, []).append(each)
    at_calls = [InjectionRecord.model_validate_json(e.content).parts for e in by_moment["tool"]]
    return Given(
        **Cost.of(injections).model_dump(),
        sessions=len({(each.agent, each.harness, each.session_key) for each in injections}),
        by_moment={moment: Cost.of(given) for moment, given in by_moment.items()},
        paused=sum(PAUSED.name in parts for parts in at_calls),
        blocked=sum(BLOCKED.name in parts for parts in at_calls),
    )


def _by_day(
    days: list[date], sayings: Iterable[list[datetime]], injections: Sequence[Injection]
) -> list[Day]:
    first: defaultdict[date, int] = defaultdict(int)
    again: defaultdict[date, int] = defaultdict(int)
    for said_at in sayings:
        for n, moment in enumerate(said_at):
            (again if n else first)[_day_of(moment)] += 1
    given_on: defaultdict[date, list[Injection]] = defaultdict(list)
    for each in injections:
        given_on[_day_of(each.given_at)].append(each)
    return [
        Day(
            day=day,
            rules=first[day],
            said_again=again[day],
            given=given.count,
            **given.model_dump(include={"bytes", "paused", "blocked"}),
        )
        for day in days
        for given in [_given(given_on[day])]
    ]


def _day_of(moment: datetime) -> date:
    return moment.astimezone().date()
