"""What `signet rules` does: list, add, accept, retire, enforce, relax and share."""

from typing import Literal

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.summary import Summary, summarise
from signet_mcp.core.visibility import Viewer, viewer_of, visible_rows
from signet_mcp.errors import SignetError
from signet_mcp.features.capture.actions import actions_of
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import RULE
from signet_mcp.features.knowledge.replies import quote_records
from signet_mcp.features.knowledge.review import decide
from signet_mcp.features.recall.indexes import Keywords
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.commands import commands_in
from signet_mcp.features.rules.learner import RuleLearner
from signet_mcp.features.rules.prompts import RecentPrompts
from signet_mcp.features.rules.rulebook import (
    Rule,
    Rulebook,
    RuleStatus,
    note_accepted,
    set_enforced,
)
from signet_mcp.features.rules.save import SaveRequest, save_rule
from signet_mcp.schema import Record, Reply, Request, Timestamp, parse_request
from signet_mcp.text import counted, one_line
from signet_store.records import Evidence

CATCH_UP_SECONDS = 12.0
REPLAYED_ROWS, ROWS_AT_ONCE, MOST_SHOWN = 50_000, 500, 10


class Source(Record):
    id: str
    locator: str | None
    quote: str
    time: Timestamp
    harness: str | None
    session_key: str | None


class RuleRecord(Record):
    id: str
    text_: str = Field(serialization_alias="text")
    status: RuleStatus
    scope: Literal["project", "global"]
    project: str | None
    by: Literal["user", "agent"]
    triggers: list[str]
    pauses: list[str]  # Those of its triggers that the user corrected.
    enforced: bool
    sources: list[Source]

    model_config = Record.model_config | {"serialize_by_alias": True}

    def line(self) -> str:
        labels = [self.status, "enforced" * self.enforced, self.project or "global"]
        labels += ["saved by an agent" * (self.by == "agent")]
        lines = [f"{self.id} ({', '.join(filter(None, labels))})", one_line(self.text_, 1000)]
        first = self.sources[0]
        lines.append(f'Said {first.time:%Y-%m-%d}: "{one_line(first.quote, 400)}"')
        if self.triggers:
            verb = "Denies" if self.enforced else "Pauses" if self.pauses else "Reminds at"
            lines.append(one_line(f"{verb}: {', '.join(self.triggers)}", 400))
        return "\n  ".join(lines)


class Rules(Reply):
    rules: list[RuleRecord]
    candidates: int = 0
    colleagues: list[Summary] | None = None
    degraded: list[str] = Field(default_factory=list)

    def text(self) -> str:
        lines = [rule.line() for rule in self.rules] or ["No rules here yet."]
        if self.colleagues:
            lines[:] = lines if self.rules else []
            lines.append(
                "Your colleagues' rules, which agents are told of and are never stopped by:"
            )
            lines += [row.line() for row in self.colleagues]
        if self.candidates:
            waiting = counted(self.candidates, "candidate")
            lines.append(f"{waiting} may be rules too: `signet rules list --status candidate`.")
        return "\n".join([*lines, *["Some history is still being read."] * bool(self.degraded)])


class ListRequest(Request):
    status: RuleStatus | Literal["all"] = "active"
    project: args.Sentence | None = None
    all_projects: bool = False


@operation("rules_list", "free", "readonly", remote=True)
def list_rules(call: Call, request: ListRequest, learner: RuleLearner) -> Rules:
    learner.catch_up(CATCH_UP_SECONDS)
    with call.store.lock:
        viewer = viewer_of(call, request.project, all_projects=request.all_projects)
        book = Rulebook(learner.knowledge, viewer)
        statuses: list[RuleStatus] = (
            ["active", "candidate", "retired"] if request.status == "all" else [request.status]
        )
        theirs = _colleagues_rules(call, viewer) if "active" in statuses else []
        return Rules(
            colleagues=[Summary(**summarise(call.store, row, 1000)) for row in theirs] or None,
            rules=[record_of(call, rule) for each in statuses for rule in book.with_status(each)],
            candidates=len(book.with_status("candidate")) * (request.status == "active"),
            degraded=["rules_pending"] * learner.is_behind,
        )


def record_of(call: Call, rule: Rule) -> RuleRecord:
    quotes = {q.source_ref: q for each in rule.statements for q in quote_records(call.store, each)}
    return RuleRecord(
        id=rule.id,
        text_=rule.text,
        status=rule.status,
        scope="project" if rule.project else "global",
        project=project_name(call.store, rule.project),
        by="user" if rule.is_users else "agent",
        triggers=list(dict.fromkeys(map(triggers.shown, rule.triggers))),
        pauses=list(dict.fromkeys(map(triggers.shown, rule.corrected))),
        enforced=rule.enforced,
        sources=[Source(id=key, **quote.model_dump()) for key, quote in quotes.items()],
    )


class Changed(RuleRecord, Reply):
    warnings: list[str] = Field(default_factory=list)

    def text(self) -> str:
        return "\n".join([self.line(), *self.warnings])


class AddRequest(Request):
    text: args.Sentence
    applies_to: args.Sentences = Field(default_factory=list)
    scope: Literal["project", "global"] | None = None
    project: args.Sentence | None = None
    # A rule or a candidate that this one rewords. It is retired, and passes on its triggers.
    instead_of: args.Name | None = None


@operation("rules_add", "free", "agent", remote=True)
def add_rule(
    call: Call, request: AddRequest, keywords: Keywords, learner: RuleLearner, typed: RecentPrompts
) -> Changed:
    fields = request.model_dump(include={"applies_to", "scope", "project"})
    with call.store.lock:
        old = _rule(call, learner.knowledge, request.instead_of) if request.instead_of else None
        if old:
            _require_may_retire(call, old)
            fields["applies_to"] = request.applies_to or old.triggers
            fields["project"] = request.project or old.project
            fields["scope"] = request.scope or ("project" if fields["project"] else "global")
        saved = parse_request(SaveRequest, {"content": request.text, "type": RULE, **fields})
        stored, rule_id = save_rule(call, saved, keywords, learner, typed)
        if rule_id is None:
            raise SignetError(" ".join([f"Saved as {stored.id}.", *stored.warnings]))
        if old and not any(each.entry.id[2:] == rule_id[2:] for each in old.statements):
            with call.store.transaction():
                _retire(call, learner.knowledge, old)
        return _changed(call, learner.knowledge, rule_id, stored.warnings)


class RuleRequest(Request):
    id: args.Name


@operation("rules_accept", "write", "agent", remote=True)
def accept_rule(call: Call, request: RuleRequest, knowledge: KnowledgeBase) -> Changed:
    rule = _rule(call, knowledge, request.id)
    if rule.permits and not call.caller.person:
        raise SignetError(
            f"{rule.id} permits something, so only a person can accept it. "
            "Ask the user to run this command at a terminal."
        )
    _require_own(call, rule)
    _accept(call, knowledge, rule)
    return _changed(call, knowledge, rule.id)


@operation("rules_retire", "write", "agent", remote=True)
def retire_rule(call: Call, request: RuleRequest, knowledge: KnowledgeBase) -> Changed:
    rule = _rule(call, knowledge, request.id)
    _require_may_retire(call, rule)
    _retire(call, knowledge, rule)
    return _changed(call, knowledge, rule.id)


class Stopped(Record):
    time: Timestamp
    call: str


class Replay(Reply):
    rule: RuleRecord
    calls: int
    stopped: int
    latest: list[Stopped]

    def text(self) -> str:
        summary = f"It would have stopped {self.stopped:,} of {counted(self.calls, 'past call')}"
        calls = [f"  {each.time:%Y-%m-%d} {each.call}" for each in self.latest]
        return "\n".join([self.rule.line(), summary + (":" if calls else "."), *calls])


@operation("rules_replay", "free", "readonly", remote=True)
def replay_rule(call: Call, request: RuleRequest, knowledge: KnowledgeBase) -> Replay:
    """What enforcing would have denied, in the latest history of the rule's scope."""
    store = call.store
    with store.lock:
        rule = _enforceable(_rule(call, knowledge, request.id))
        record, catalog = record_of(call, rule), store.catalog
        viewer = viewer_of(call, rule.project, all_projects=rule.project is None)
        rows = visible_rows(catalog, viewer) & catalog.where("kind", "turn")
        numbers = catalog.newest_first(rows & catalog.where("origin", "other"))[:REPLAYED_ROWS]
    calls, stopped = 0, list[Stopped]()
    for start in range(0, len(numbers), ROWS_AT_ONCE):
        call.runtime.activity.yield_to_others()
        with store.lock:
            batch = store.evidence.fetch(numbers[start : start + ROWS_AT_ONCE])
            actions = actions_of(store, batch)
        for row in batch:
            if (action := actions.get(row.id)) and action.kind in ("command", "edit"):
                calls, commands = calls + 1, commands_in(action.command)
                edited = action.paths if action.kind == "edit" else []
                if any(triggers.matches(each, commands, edited) for each in rule.triggers):
                    what = one_line(action.command or f"edit {', '.join(edited)}", 160)
                    stopped.append(Stopped(time=row.occurred_at, call=what))
    return Replay(rule=record, calls=calls, stopped=len(stopped), latest=stopped[:MOST_SHOWN])


@operation("rules_enforce", "write", "person")
def enforce_rule(call: Call, request: RuleRequest, knowledge: KnowledgeBase) -> Changed:
    rule = _enforceable(_rule(call, knowledge, request.id))
    _accept(call, knowledge, rule)
    set_enforced(call.store, rule, True)
    return _changed(call, knowledge, rule.id, [f"To undo it: signet rules relax {rule.id}"])


@operation("rules_relax", "write", "person")
def relax_rule(call: Call, request: RuleRequest, knowledge: KnowledgeBase) -> Changed:
    rule = _rule(call, knowledge, request.id)
    set_enforced(call.store, rule, False)
    return _changed(call, knowledge, rule.id)


class ShareRequest(Request):
    ids: args.Ids = Field(min_length=1)


class Shareable(Reply):
    lines: list[str]

    def text(self) -> str:
        return "\n".join(self.lines)


@operation("rules_share", "read", "person")
def share_rules(call: Call, request: ShareRequest, knowledge: KnowledgeBase) -> Shareable:
    """The lines for a team's instruction file: each rule's text, with no quote, id or date."""
    lines = []
    for rule in shareable_rules(call, knowledge, request.ids):
        avoided = ", ".join(f"`{triggers.shown(each)}`" for each in rule.corrected[:1])
        lines.append(f"- {one_line(rule.text, 1000)}" + f" (avoid {avoided})" * bool(avoided))
    return Shareable(lines=lines)


def shareable_rules(call: Call, knowledge: KnowledgeBase, ids: list[str]) -> list[Rule]:
    rules = [_rule(call, knowledge, each) for each in ids]
    for rule in rules:
        if rule.status != "active":
            raise SignetError(
                f"{rule.id} is not active. Run `signet rules accept {rule.id}` first."
            )
        if any(each.standing.scope.private for each in rule.statements):
            raise SignetError(f"{rule.id} is private. Add it again in words that may be shared.")
    return rules


def _rule(call: Call, knowledge: KnowledgeBase, rule_id: str) -> Rule:
    if any(
        row.id == rule_id for row in _colleagues_rules(call, viewer_of(call, all_projects=True))
    ):
        raise SignetError(
            f"{rule_id} is a colleague's rule, so it is theirs to change and is never enforced "
            "here. To make it your own, run `signet rules add` with its words."
        )
    return _book(call, knowledge).rule(rule_id)


def _colleagues_rules(call: Call, viewer: Viewer) -> list[Evidence]:
    if not viewer.colleagues:
        return []
    catalog = call.store.catalog
    rows = visible_rows(catalog, viewer) & catalog.where("agent", *viewer.colleagues)
    return call.store.evidence.fetch(catalog.newest_first(rows & catalog.where("type", RULE)))


def _book(call: Call, knowledge: KnowledgeBase) -> Rulebook:
    return Rulebook(knowledge, viewer_of(call, all_projects=True))


def _changed(
    call: Call, knowledge: KnowledgeBase, rule_id: str, warnings: list[str] | None = None
) -> Changed:
    record = record_of(call, _book(call, knowledge).rule(rule_id))
    return Changed(**dict(record), warnings=warnings or [])


def _accept(call: Call, knowledge: KnowledgeBase, rule: Rule) -> None:
    decide(call, knowledge, "approve", [each.entry.id for each in rule.statements])
    if call.caller.person:
        note_accepted(call.store, rule)


def _retire(call: Call, knowledge: KnowledgeBase, rule: Rule) -> None:
    decide(call, knowledge, "reject", [each.entry.id for each in rule.statements])
    set_enforced(call.store, rule, False)


def _enforceable(rule: Rule) -> Rule:
    if not rule.triggers:
        raise SignetError(
            f"{rule.id} names no command or path, so there is nothing to deny. Give it one with "
            f"`signet rules add TEXT --applies-to COMMAND --instead-of {rule.id}`."
        )
    return rule


def _require_own(call: Call, rule: Rule) -> None:
    owners = {each.standing.scope.agent for each in rule.statements}
    if not call.caller.person and owners != {call.caller.agent}:
        raise SignetError(f"{rule.id} is another agent's, so only a person can change it.")


def _require_may_retire(call: Call, rule: Rule) -> None:
    _require_own(call, rule)
    if rule.enforced and not call.caller.person:
        raise SignetError(
            f"{rule.id} is enforced, so only a person can retire it. "
            "Ask the user to run this command at a terminal."
        )
