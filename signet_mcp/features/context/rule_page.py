"""Rules for the dashboard: each with its quotes in context, and the times that it was given."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import Literal, get_args

import numpy as np

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label
from signet_mcp.core.visibility import viewer_of, visible_rows
from signet_mcp.features.capture.sessions import conversation_id
from signet_mcp.features.context.delivery import KEPT_DAYS, Epochs, InjectionRecord
from signet_mcp.features.context.sections.rules import BLOCKED, PAUSED
from signet_mcp.features.knowledge.log import as_id
from signet_mcp.features.memory.browse import InContext, PageRequest, homes_of, in_context
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.operations import RuleRecord, record_of
from signet_mcp.features.rules.rulebook import Rule, Rulebook, RuleStatus
from signet_mcp.schema import CLAIM, Record, Reply, Timestamp
from signet_store.sessions import Injection

# A page should not wait for a long history to be read. It says that more is coming.
CATCH_UP_SECONDS = 1.0
LISTED_CONTEXT, MOST_QUOTES, MOST_OCCASIONS = 140, 10, 25

How = Literal["start", "prompt", "reminded", "paused", "blocked"]
_HOW: dict[str, How] = {PAUSED.name: "paused", BLOCKED.name: "blocked"}
_HOW |= {"prompt": "prompt", "tool": "reminded"}


class Occasion(Record):
    time: Timestamp
    how: How
    harness: str
    turn: str | None  # Of that session, if it was captured.


class ShownRule(RuleRecord):
    permits: bool
    missing: list[str]
    contexts: list[InContext]  # Of its first sources.
    given: dict[How, int]
    occasions: list[Occasion]  # The latest first.


class RulePageRequest(PageRequest):
    id: args.Name | None = None  # This one alone, and in full.
    status: RuleStatus = "active"
    project: args.Sentence | None = None  # Or "global". Default: every project.


class RulePage(Reply):
    rules: list[ShownRule]
    total: int
    counts: dict[RuleStatus, int]
    days: int  # How far back `given` reaches.
    degraded: list[str]

    def text(self) -> str:
        return "\n".join(rule.line() for rule in self.rules)


@operation("rule_page", "free", "operator")
def rule_page(
    call: Call, request: RulePageRequest, learner: RuleLearner, epochs: Epochs
) -> RulePage:
    learner.catch_up(CATCH_UP_SECONDS)
    with call.store.lock:
        book = Rulebook(learner.knowledge, viewer_of(call, all_projects=True))
        homes = homes_of(call, request.project)
        by_status = {
            status: [r for r in book.with_status(status) if homes is None or r.project in homes]
            for status in get_args(RuleStatus)
        }
        rules = [book.rule(request.id)] if request.id else by_status[request.status]
        page, given = rules[request.offset : request.offset + request.limit], _given(call, epochs)
        return RulePage(
            rules=[_shown(call, rule, given, in_full=bool(request.id)) for rule in page],
            total=len(rules),
            counts={status: len(each) for status, each in by_status.items()},
            days=KEPT_DAYS,
            degraded=["rules_pending"] * learner.is_behind,
        )


Given = defaultdict[str, list[tuple[Injection, How]]]


def _given(call: Call, epochs: Epochs) -> Given:
    """By the id that was given. A rule that was said twice has two."""
    given: Given = defaultdict(list)
    agent = None if call.caller.person else call.caller.agent
    for injection in epochs.table.since(agent, call.now - timedelta(days=KEPT_DAYS)):
        for section, refs in InjectionRecord.model_validate_json(injection.content).parts.items():
            how = _HOW.get(section) or _HOW.get(injection.event, "start")
            for ref in refs:
                given[ref.id.rpartition(":")[2]].append((injection, how))
    return given


def _shown(call: Call, rule: Rule, given: Given, *, in_full: bool) -> ShownRule:
    record = record_of(call, rule)
    times = [each for said in rule.statements for each in given[as_id(CLAIM, said.entry.id)]]
    times.sort(key=lambda each: each[0].given_at, reverse=True)
    quotes, occasions = (MOST_QUOTES, MOST_OCCASIONS) if in_full else (1, 1)
    reach = {} if in_full else {"reach": LISTED_CONTEXT}
    return ShownRule(
        **dict(record) | {"project": project_label(call.store, rule.project)},
        permits=rule.permits,
        missing=list(rule.missing),
        contexts=[in_context(call, s.id, s.quote, **reach) for s in record.sources[:quotes]],
        given=Counter(how for _, how in times),
        occasions=[_occasion(call, *each) for each in times[:occasions]],
    )


def _occasion(call: Call, injection: Injection, how: How) -> Occasion:
    catalog = call.store.catalog
    own = f"{conversation_id(injection.harness, injection.session_key)}/"
    threads = (name for name in catalog.labels["session"].names if name and name.startswith(own))
    rows = catalog.where("session", *threads)
    rows &= visible_rows(catalog, viewer_of(call, all_projects=True))
    turns = call.store.evidence.fetch(np.flatnonzero(rows)[:1])
    return Occasion(
        time=injection.given_at,
        how=how,
        harness=injection.harness,
        turn=turns[0].id if turns else None,
    )
