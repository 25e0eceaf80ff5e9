"""Learning rules from what is stored, with no model. Everything it finds goes through the gate."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from signet_mcp.core.projects import project_name
from signet_mcp.core.visibility import Viewer, deliverable_text
from signet_mcp.features.capture.actions import actions_of, in_order
from signet_mcp.features.knowledge.citations import Author, OperationOutcome
from signet_mcp.features.knowledge.gate import apply_batch
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import RULE, RULE_LEARNER, Quote, Words
from signet_mcp.features.knowledge.operations import Refusal, parse_operations
from signet_mcp.features.knowledge.support import content_terms, is_negative
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.noticing import LONG_PROMPT, LONGEST_QUOTE, Act, Noticed, notice
from signet_mcp.features.rules.rulebook import EVERYWHERE, Rulebook
from signet_mcp.language import instructions as english
from signet_mcp.language.lasting import rare_words
from signet_mcp.language.reversals import reverses
from signet_store.evidence import Transition
from signet_store.records import Entry, Evidence

JOB = "rules"
CURSOR = "rules_read_to"
PROMPTS_A_SLICE = 25
CHARACTERS_A_SLICE = 20_000  # Hooks wait for a slice, and long prompts are slow to read.
# Rows on each side of a prompt in which its actions are looked for. Most are reads and replies.
ROWS_AROUND = 16
# A model dreamer or a person judges whatever the gate holds for want of confidence.
UNSURE = 0.3

_OPENING = re.compile(
    r"(?i)^(?:(?:n+o+(?=\s*[,.!-])|no{2,}|no(?= (?:no|so|we|this|its|don'?t|never|use)\b)|nope|nah"
    r"|ok(?:ay)?|oh+|ah+|hm+|ugh+|so|and|also|btw|fyi|hey|wait|actually|sorry|haha|lol)[\s,.:!-]+)+"
)


class _Known(NamedTuple):
    """A rule or a candidate that later words may take back."""

    words: Words
    quote: str
    time: float
    project: str | None
    is_active: bool
    terms: frozenset[str]


class RuleLearner:
    def __init__(self, knowledge: KnowledgeBase) -> None:
        self.knowledge = knowledge
        self._runtime, self._store = knowledge.runtime, knowledge.store
        self._cursor = int(self._store.meta.get(CURSOR) or 0)
        self._store.evidence.on_added.append(self._evidence_arrived)
        self._store.evidence.on_transition.append(self._evidence_changed)

    @property
    def is_behind(self) -> bool:
        return self._cursor < len(self._store.catalog.rows)

    def catch_up(self, seconds: float) -> None:
        """For a caller who is about to read the rules. Do not hold the store's lock."""
        deadline = time.monotonic() + seconds
        while not self._runtime.settings.frozen and self.step() and time.monotonic() < deadline:
            self._runtime.activity.yield_to_others()

    def step(self) -> bool:
        """Read a slice of what is new. Returns whether there is more."""
        with self._store.lock:
            if not self.is_behind:
                return False
            numbers, stop = self._next_slice()
            if numbers:
                with self._store.transaction():
                    self._read(self._store.evidence.fetch(numbers))
                    self._store.meta.set(CURSOR, str(stop))
            self._cursor = stop
            return self.is_behind

    def write(
        self, words: Words, cited: Sequence[tuple[Evidence, str]], **options: Any
    ) -> OperationOutcome:
        """Take a rule to the gate. Raises a Refusal."""
        old_value = options.pop("old_value", None)
        draft = {
            "operation": "supersede_claim_value" if old_value else "add_claim_value",
            "payload": words.model_dump(exclude_defaults=True) | {"old_value": old_value},
            "evidence": [{"source_ref": row.id, "quote": quote} for row, quote in cited],
        }
        author = Author(cited[0][0].agent, RULE_LEARNER)
        return apply_batch(self.knowledge, author, parse_operations([draft | options]))[0]

    def words_for(self, row: Evidence, text: str, *, everywhere: bool = False) -> Words:
        text = " ".join(text.split())
        return Words(
            entity="user" if everywhere else project_name(self._store, row.project) or "user",
            aspect=RULE,
            group=EVERYWHERE * everywhere,
            claim=" ".join(text.casefold().split()[:4])[:60],
            value=text,
            triggers=tuple(triggers.of_words(text)),
        )

    def _next_slice(self) -> tuple[list[int], int]:
        catalog, start = self._store.catalog, self._cursor
        readable = catalog.where("state", "active") & ~catalog.rows.flag("withheld")
        typed = readable & catalog.where("kind", "turn") & catalog.where("origin", "user")
        saved = readable & catalog.where("kind", "memory") & ~catalog.where("origin", "other")
        new = start + np.flatnonzero((typed | saved)[start:])[: PROMPTS_A_SLICE + 1]
        lengths = [catalog.passages["stop"][catalog.passages_of(row).stop - 1] for row in new]
        count = min(PROMPTS_A_SLICE, 1 + int(np.sum(np.cumsum(lengths) < CHARACTERS_A_SLICE)))
        stop = int(new[count]) if len(new) > count else len(catalog.rows)
        # A prompt is captured before the agent has mended anything, which shows what was wrong.
        sessions, again = catalog.rows["session"], []
        for session in np.unique(sessions[start:stop][catalog.where("kind", "turn")[start:stop]]):
            earlier = np.flatnonzero(sessions[:start] == session)[-ROWS_AROUND:]
            again += earlier[typed[earlier]][-1:].tolist()
        return [*again, *new[:count].tolist()], stop

    def _read(self, rows: list[Evidence]) -> None:
        known: dict[str, list[_Known]] = {}
        for row in rows:
            text = deliverable_text(self._store, row)
            found = self._saved(row, text) if row.kind == "memory" else self._typed(row, text)
            if not (found or self.knowledge.graph().ledger.rules):
                continue
            if row.agent not in known:
                known[row.agent] = self._known_to(row.agent)
            for noticed, old in self._with_reversals(row, text, found, known[row.agent]):
                self._learn(row, noticed, old, known[row.agent])

    def _saved(self, row: Evidence, text: str) -> list[Noticed]:
        is_rule = row.type == RULE and len(text) <= LONGEST_QUOTE and not row.pinned
        # One that came with a quote or with triggers became a rule as it was saved.
        is_new = not self._rules_citing(row)
        return [Noticed(text, is_clear=True)] if is_rule and is_new else []

    def _typed(self, row: Evidence, text: str) -> list[Noticed]:
        if row.speaker:  # A conversation between people, and not a prompt to an agent.
            return []
        return notice(text, *self._acts_around(row)) if len(text) <= LONG_PROMPT else notice(text)

    def _acts_around(self, row: Evidence) -> tuple[list[Act], list[Act]]:
        catalog = self._store.catalog
        session = catalog.where("session", row.session) & catalog.where("state", "active")
        order = catalog.newest_first(session)[::-1].tolist() if row.session else [row.number]
        at = order.index(row.number)
        near = order[max(at - ROWS_AROUND, 0) : at + ROWS_AROUND + 1]
        if len(near) == 1:
            return [], []
        rows = in_order(self._store.evidence.fetch(near))
        actions, before, after = actions_of(self._store, rows), list[Act](), None
        for each in rows:
            action = actions.get(each.id)
            if each.id == row.id:
                after = list[Act]()
            elif each.origin == "user":
                if after is not None:
                    break
                before = []
            elif action and action.kind in ("command", "edit") and action.outcome != "blocked":
                stopped = action.outcome in ("refused", "interrupted")
                act = Act(action.command, action.paths if action.kind == "edit" else (), stopped)
                (before if after is None else after).append(act)
        return before, after or []

    def _known_to(self, agent: str) -> list[_Known]:
        rules = Rulebook(self.knowledge, Viewer(agent, [], None)).rules
        return [
            _Known(words, quote, said.standing.said_at, r.project, r.status == "active", r.terms)
            for r in rules
            if r.status != "retired"
            for said in r.statements
            if (words := said.said.words) and (quote := said.said.quotes[0].text)
        ]

    def _with_reversals(
        self, row: Evidence, text: str, found: list[Noticed], known: list[_Known]
    ) -> Iterator[tuple[Noticed, _Known | None]]:
        """Each thing that was noticed, with what it takes back. Taking back is itself lasting."""
        homes, unpaired = (None, *self._store.projects.ids_of(row.project)), list(found)
        earlier = [k for k in known if k.project in homes and k.time < row.occurred_at.timestamp()]
        for each in english.sentences_in(text) if earlier and len(text) <= LONG_PROMPT else ():
            quote = text[each.start : each.stop]
            if english.is_request(each.plain) or english.is_momentary(quote):
                continue
            own = next((n for n in found if quote in n.quote), Noticed(quote, is_clear=False))
            words, is_local = set(content_terms(quote)), english.LOCAL.search(each.plain)
            for old in earlier:
                # An exception for one project leaves a global rule standing.
                is_exception = is_local and old.project is None and row.project is not None
                if words & old.terms and not is_exception and _takes_back(quote, old):
                    is_news = old.is_active or english.CHANGE.search(each.plain) is not None
                    yield replace(own, is_clear=own.is_clear or is_news), old
                    unpaired = [n for n in unpaired if n is not own]
        yield from ((noticed, None) for noticed in unpaired)

    def _learn(
        self, row: Evidence, noticed: Noticed, old: _Known | None, known: list[_Known]
    ) -> None:
        if self._is_settled(row, noticed) and old is None:
            return
        text = noticed.quote if row.kind == "memory" else _tidied(noticed.quote)
        words = self.words_for(row, text, everywhere=noticed.everywhere)
        changes: dict[str, object] = {"corrected": tuple(noticed.corrected)}
        if old:
            changes |= {name: getattr(old.words, name) for name in ("entity", "group", "claim")}
        words = words.model_copy(update=changes)
        # What the gate refuses, such as forgotten wording, is simply not learned.
        with suppress(Refusal):
            self.write(
                words,
                [(row, noticed.quote)],
                old_value=old and old.words.value,
                confidence=1.0 if noticed.is_clear else UNSURE,
            )
            project = None if words.group == EVERYWHERE else row.project
            terms, said_at = frozenset(content_terms(text)), row.occurred_at.timestamp()
            new = _Known(words, noticed.quote, said_at, project, noticed.is_clear, terms)
            known[:] = [*(each for each in known if each is not old), new]
            if noticed.is_clear and old is None:
                self._recheck_later_words(new, known)

    def _recheck_later_words(self, new: _Known, known: list[_Known]) -> None:
        """History is imported in any order, so what takes a rule back may have been read first."""
        graph = self.knowledge.graph()
        for later in [k for k in known if k.time > new.time and k.project == new.project]:
            if later.terms & new.terms and reverses(later.quote, new.quote):
                said = (graph.statements.get(entry) for entry in graph.ledger.rules)
                rows = next((s.rows for s in said if s and s.said.words == later.words), ())
                for row in self._store.evidence.fetch(rows[:1]):
                    self._learn(row, Noticed(later.quote, is_clear=True), new, known)
                return

    def _is_settled(self, row: Evidence, noticed: Noticed) -> bool:
        """A second reading may make a candidate a rule, or correct its triggers, and no more."""
        graph, own = self.knowledge.graph(), Quote(evidence=row.id, text=noticed.quote)
        for statement in filter(None, map(graph.statements.get, self._rules_citing(row))):
            said, quote = statement.said, statement.said.quotes[0].text
            if said.words and (quote in noticed.quote or noticed.quote in quote):
                is_first_try = said.by == RULE_LEARNER and [*said.quotes] == [own]
                is_open = statement.is_pending or (is_first_try and noticed.is_clear)
                if statement.rejected or said.address.replaces or not is_open:
                    return True
        return False

    def _rules_citing(self, row: Evidence) -> set[str]:
        ledger = self.knowledge.graph().ledger
        return ledger.rules.intersection(ledger.citing.get(row.id, ()))

    def _evidence_arrived(self, entries: Sequence[Entry]) -> None:
        self._runtime.wake(JOB)

    def _evidence_changed(self, numbers: Sequence[int], transition: Transition) -> None:
        """The cursor may have passed these rows while they could not be read."""
        if transition in ("active", "released") and numbers:
            self._cursor = min(self._cursor, *numbers)
            self._runtime.wake(JOB)


def _takes_back(quote: str, old: _Known) -> bool:
    """A choice also ends when its name comes with any word of change, as the newer words are
    given in its place. A ban does not, since "axios is out" only says it again."""
    if reverses(quote, old.quote):
        return True
    if not old.is_active or is_negative(old.quote) or old.words.corrected:
        return False
    names = rare_words(quote) & rare_words(old.quote)
    return bool(names) and english.GIVEN_UP.search(english.normalised(quote)) is not None


def _tidied(quote: str) -> str:
    """The quote as a sentence, without the exclamations that led up to it."""
    text = _OPENING.sub("", quote.strip()).rstrip(" ,;") or quote
    is_word = text.split()[0].isalpha()  # A path or a flag keeps its case.
    return (text[0].upper() if is_word else text[0]) + text[1:]
