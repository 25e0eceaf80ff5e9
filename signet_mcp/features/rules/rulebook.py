"""The rules as one viewer has them, read from the claims whose aspect is "rule".

A candidate is a statement that waits as a proposal. What only a person may decide is kept outside
the graph, where no import or sync can reach it.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Literal

from signet_mcp.core.visibility import Viewer
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.claims import Statement, replaces
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import ENTRY, Words, as_id
from signet_mcp.features.knowledge.outdated import replacing_choice
from signet_mcp.features.knowledge.support import content_terms, is_negative
from signet_mcp.features.knowledge.view import View
from signet_mcp.features.rules import triggers
from signet_mcp.language.instructions import LOCAL, normalised
from signet_mcp.schema import CLAIM
from signet_store.store import Store

RuleStatus = Literal["active", "candidate", "retired"]
# The `group` of a rule that holds in every project, wherever it was said.
EVERYWHERE = "everywhere"
_ENFORCED, _ACCEPTED = "enforced_rules", "accepted_rules"
# The share of their words that two rules have in common when one repeats the other.
_SAME = 0.7


@dataclass(eq=False)
class Rule:
    statements: list[Statement]  # Oldest first. The same thing may have been said several times.
    status: RuleStatus
    project: str | None  # None is global.
    is_users: bool  # Whether it rests on the user's words or approval, and not only an agent's.
    corrected: list[str]  # The triggers that come from an action.
    enforced: bool = False
    missing: Sequence[str] = ()  # What it names that its repository no longer has.

    @property
    def id(self) -> str:
        return as_id(CLAIM, self.statements[0].entry.id)

    @property
    def words(self) -> Words:
        words = self.statements[0].said.words
        assert words is not None
        return words

    @property
    def text(self) -> str:
        return self.words.value

    @property
    def quote(self) -> str:
        return self.statements[0].said.quotes[0].text

    @property
    def time(self) -> float:
        return self.statements[-1].standing.said_at

    @property
    def rows(self) -> set[int]:
        return {row for statement in self.statements for row in statement.rows}

    @property
    def permits(self) -> bool:
        return any(each.said.held == "review_required" for each in self.statements)

    @property
    def acts_at_calls(self) -> bool:
        """A candidate may be quoted at the action that it corrected, as something once said."""
        return self.status == "active" or (self.status == "candidate" and bool(self.corrected))

    @cached_property
    def triggers(self) -> list[str]:
        said = (each.said.words for each in self.statements)
        own = [trigger for words in said if words for trigger in words.triggers]
        return list(dict.fromkeys([*self.corrected, *(own or triggers.of_words(self.text))]))

    @cached_property
    def terms(self) -> frozenset[str]:
        return _terms_of(self.text)


class Rulebook:
    """Valid while the store's lock is held."""

    def __init__(self, knowledge: KnowledgeBase, viewer: Viewer) -> None:
        # A global rule may have been said in any project.
        view = View(knowledge, Viewer(viewer.agent, viewer.peers, None))
        self._store, self._graph = view.store, view.graph
        bound = map(self._graph.statements.get, self._graph.ledger.rules)
        self._statements = sorted(
            (each for each in bound if each and view.shows(each) and not each.is_void),
            key=lambda s: s.entry.order,
        )
        self._on_row: defaultdict[int, list[Statement]] = defaultdict(list)
        self._replacing: defaultdict[str, list[Statement]] = defaultdict(list)
        for statement in self._statements:
            self._on_row[statement.rows[0]].append(statement)
            if statement.said.address.replaces and self._is_users(statement):
                self._replacing[statement.said.address.replaces].append(statement)
        self._enforced = enforced_entries(self._store)
        self.everywhere = _merged(self._rules())
        homes = viewer.projects
        self.rules = [r for r in self.everywhere if homes is None or r.project in (None, *homes)]

    def with_status(self, status: RuleStatus) -> list[Rule]:
        """The enforced and the often repeated first, then the newest."""
        rules = (rule for rule in self.rules if rule.status == status)
        return sorted(rules, key=lambda r: (not r.enforced, bool(r.missing), -len(r.rows), -r.time))

    def find(self, rule_id: str) -> Rule | None:
        entry = as_id(ENTRY, rule_id)
        found = (r for r in self.everywhere if any(s.entry.id == entry for s in r.statements))
        return next(found, None)

    def rule(self, rule_id: str) -> Rule:
        if rule := self.find(rule_id):
            return rule
        raise SignetError(f"No rule has id {rule_id!r}. `signet rules list --status all` has them.")

    def _rules(self) -> Iterable[Rule]:
        for statement in self._statements:
            if any(each.verdict == "forget" for each in self._graph.same_value(statement)):
                continue
            kin = [s for s in self._on_row[statement.rows[0]] if _overlap(s, statement)]
            status = self._status(statement)
            # Words that were judged since, or have been reworded, are no longer a candidate.
            if statement.is_pending and not all(each.is_pending for each in kin):
                continue
            words = statement.said.words
            assert words is not None
            project = self._graph.home(statement.standing.scope).project
            yield Rule(
                [statement],
                status,
                None if words.group == EVERYWHERE else project,
                self._is_users(statement),
                _corrected(kin),
                status == "active" and statement.entry.id in self._enforced,
                self._missing(statement.rows, words.value),
            )

    def _missing(self, rows: Iterable[int], text: str) -> list[str]:
        gone = (name for row in rows for name in self._store.catalog.missing.get(row, ()))
        return sorted({name for name in gone if name in text})

    def _status(self, statement: Statement) -> RuleStatus:
        if statement.rejected or not statement.holds or self._is_taken_back(statement):
            return "retired"
        is_grant = statement.said.held == "review_required"
        if statement.is_pending and not is_grant and self._is_a_new_choice(statement):
            return "active"
        if statement.is_pending or (is_grant and statement.entry.id not in self._vouched):
            return "candidate"
        claim = self._graph.claim_of(statement)
        return "active" if claim and statement in claim.current else "retired"

    def _is_a_new_choice(self, statement: Statement) -> bool:
        """Words that end a rule are given in its place, though alone they make only a candidate."""
        quote, words = statement.said.quotes[0].text, self._choices.get(statement.rows[0])
        return words is not None and (quote in words or words in quote)

    @cached_property
    def _choices(self) -> dict[int, str]:
        ended = (s for s in self._statements if not (s.is_pending or s.rejected or s.pinned))
        ended = (s for s in ended if s.entry.id not in self._enforced)
        return dict(filter(None, (replacing_choice(self._graph, each) for each in ended)))

    def _is_taken_back(self, statement: Statement) -> bool:
        """Words that wait for a person still end what they take back: ending grants nothing."""
        if statement.pinned or statement.entry.id in self._enforced:
            return False
        if replacing_choice(self._graph, statement):
            return True
        homes = (None, statement.standing.scope.project)
        is_global = statement.said.words is not None and statement.said.words.group == EVERYWHERE
        return any(
            replaces(newer, statement) and (is_global or newer.standing.scope.project in homes)
            for newer in self._replacing.get(statement.said.address.value, ())
        )

    def _is_users(self, statement: Statement) -> bool:
        origin = self._store.catalog.label("origin", statement.rows[0])
        return origin in ("user", "person") or statement.entry.id in self._vouched

    @cached_property
    def _vouched(self) -> set[str]:
        """Agents can approve proposals too, so the log's approvals do not show a person."""
        return _listed(self._store, _ACCEPTED)


@lru_cache(maxsize=16_384)  # The rules are read afresh for each hook.
def _terms_of(text: str) -> frozenset[str]:
    return frozenset(content_terms(text))


def enforced_entries(store: Store) -> set[str]:
    return _listed(store, _ENFORCED)


def set_enforced(store: Store, rule: Rule, enforced: bool) -> None:
    own, listed = {each.entry.id for each in rule.statements}, enforced_entries(store)
    store.meta.set(_ENFORCED, json.dumps(sorted(listed | own if enforced else listed - own)))


def note_accepted(store: Store, rule: Rule) -> None:
    """A person has made an agent's rule their own."""
    own = {each.entry.id for each in rule.statements}
    store.meta.set(_ACCEPTED, json.dumps(sorted(_listed(store, _ACCEPTED) | own)))


def _listed(store: Store, key: str) -> set[str]:
    return set(json.loads(store.meta.get(key) or "[]"))


def _corrected(kin: list[Statement]) -> list[str]:
    """By the latest reading, which saw the most of what the agent did next."""
    readings = (each.said.words.corrected for each in reversed(kin) if each.said.words)
    return list(next(filter(None, readings), ()))


def _overlap(one: Statement, other: Statement) -> bool:
    first, second = one.said.quotes[0].text, other.said.quotes[0].text
    return first in second or second in first


def _merged(rules: Iterable[Rule]) -> list[Rule]:
    """An active rule that was said again is one rule, and global once said in a second project."""
    kept: list[Rule] = []
    active: list[Rule] = []
    for rule in rules:
        earlier = (each for each in active if _repeats(rule, each))
        if rule.status == "active" and (first := next(earlier, None)):
            first.statements += rule.statements
            first.corrected = list(dict.fromkeys([*first.corrected, *rule.corrected]))
            first.enforced |= rule.enforced
            first.project = first.project if first.project == rule.project else None
            continue
        kept.append(rule)
        active += [rule] * (rule.status == "active")
    return kept


def _repeats(rule: Rule, earlier: Rule) -> bool:
    if rule.terms.isdisjoint(earlier.terms) or rule.is_users != earlier.is_users:
        return False
    is_alike = len(rule.terms & earlier.terms) >= _SAME * len(rule.terms | earlier.terms)
    if rule.project != earlier.project:
        is_alike = is_alike and rule.is_users and _travels(rule, earlier)
    elif rule.quote in earlier.quote or earlier.quote in rule.quote:
        is_alike |= len(rule.rows | earlier.rows) > 2  # An agent saved it, quoting the user.
    return is_alike and is_negative(rule.text) == is_negative(earlier.text)


def _travels(*rules: Rule) -> bool:
    """Two repositories can each use a tool without that saying anything of a third."""
    return not any(rule.enforced or LOCAL.search(normalised(rule.text)) for rule in rules)
