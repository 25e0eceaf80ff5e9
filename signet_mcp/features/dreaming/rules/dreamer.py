"""From structured facts and matched sentences to operations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signet_mcp.features.dreaming.dreamer import Excerpt, GraphAccess, Window
from signet_mcp.features.dreaming.rules.conventions import (
    Convention,
    action_of,
    actions_replaced,
    namings_in,
    rule_in,
)
from signet_mcp.features.dreaming.rules.patterns import (
    PATTERNS,
    Clause,
    Pattern,
    bare,
    clauses_of,
    stands_alone,
    without_version,
)
from signet_mcp.features.knowledge.claims import fact_quote
from signet_mcp.features.knowledge.log import Words, plain_name, plain_value
from signet_mcp.features.knowledge.operations import GraphOperation, Refusal, parse_operations
from signet_mcp.features.knowledge.review import Finding
from signet_mcp.features.knowledge.support import is_negative, is_trivial, supports

USER, CONVENTIONS = "user", "conventions"
Draft = dict[str, object]


class Reading(NamedTuple):
    """What one clause says."""

    words: Words
    single: bool = True
    old: str | None = None


class RulesDreamer:
    def dream(self, window: Window, access: GraphAccess) -> list[GraphOperation]:
        notes = _Notes(access, window.project or USER)
        drafts = [draft for excerpt in window.excerpts for draft in notes.on(excerpt)]
        duplicates = [finding for finding in window.findings if finding.kind == "duplicates"]
        drafts += [draft for n, each in enumerate(duplicates) for draft in _merge(each, 2 * n)]
        return [operation for draft in drafts for operation in _parsed(draft)]


class _Notes:
    """Remembers what the window has said so far, because a later sentence may replace it."""

    def __init__(self, access: GraphAccess, project: str) -> None:
        self._access, self._project = access, project
        self._said: list[Words] = []
        self._replaced: set[Words] = set()

    def on(self, excerpt: Excerpt) -> Iterator[Draft]:
        if excerpt.facts:  # Its author has said which facts it holds.
            yield from _structured(excerpt)
            return
        is_saved = excerpt.kind == "memory"
        for clause in clauses_of(excerpt.text, excerpt.speaker, is_saved=is_saved):
            for reading in _read(clause, self._project, is_saved):
                if _would_pass(clause, reading.words, excerpt):
                    yield _draft(*self._note(reading, clause), excerpt, clause.quote)

    def _note(self, reading: Reading, clause: Clause) -> tuple[str, Draft]:
        verb, words, old = self._place(reading, clause)
        self._said.append(words)
        self._replaced.discard(words)
        return verb, words.model_dump(exclude_defaults=True) | {"old_value": old}

    def _place(self, reading: Reading, clause: Clause) -> tuple[str, Words, str | None]:
        """Values stand side by side, unless it is clear which one gives way."""
        words = reading.words
        if words.aspect == CONVENTIONS:
            return "set_claim_value", _in_place_of_rule(words, self._known(reading)), None
        if reading.single:
            return "set_claim_value", words, None
        if outgoing := _outgoing(reading, self._known(reading), clause.is_change):
            self._replaced.add(outgoing)
            successor = outgoing.model_copy(update={"value": words.value})
            return "supersede_claim_value", successor, outgoing.value
        return "supersede_claim_value" if reading.old else "add_claim_value", words, reading.old

    def _known(self, reading: Reading) -> list[Words]:
        text = f"{reading.words.sentence('claim')} {reading.old or ''}"
        known = {*self._access.related(text), *self._said} - self._replaced
        entity = plain_name(reading.words.entity)
        return sorted((w for w in known if plain_name(w.entity) == entity), key=Words.texts)


def _in_place_of_rule(new: Words, known: list[Words]) -> Words:
    """A rule that revokes another takes its key."""
    if new.claim != action_of(new.value):
        return new
    replaced = actions_replaced(new.value)
    rules = (w for w in known if w.aspect == CONVENTIONS and action_of(w.value) in replaced)
    return next((old.model_copy(update={"value": new.value}) for old in rules), new)


def _outgoing(reading: Reading, known: list[Words], is_change: bool) -> Words | None:
    new = reading.words
    others = [each for each in known if plain_value(each.value) != plain_value(new.value)]
    beside = [each for each in others if each.is_under(new.aspect, new.group, new.claim)]
    if reading.old:
        old = without_version(reading.old)
        # With no purpose given, the old value gives way wherever it stands.
        anywhere = others if new.claim in ("uses", "prefers") else beside
        found = [each for each in anywhere if without_version(each.value) == old]
    else:
        name = without_version(new.value)
        found = [
            each for each in beside if without_version(each.value) == name != new.value.lower()
        ]
        found += [each for each in others if _gave_up(each.value, name)]
        if not found and is_change and new.claim not in ("uses", "prefers", "decided"):
            found = beside
    return found[0] if len(found) == 1 else None


def _gave_up(value: str, name: str) -> bool:
    return is_negative(value) and without_version(value).endswith(f" {name}")


def _read(clause: Clause, project: str, is_saved: bool) -> list[Reading]:
    if namings := namings_in(clause):
        return [_convention(Convention(*each), project) for each in sorted(namings.items())]
    for pattern in PATTERNS:
        if match := pattern.match(clause.text):
            subject = (clause.speaker or USER) if pattern.about == "speaker" else project
            return _readings(pattern, match, subject)
    rule = rule_in(clause, is_saved=is_saved)
    return [_convention(rule, project)] if rule else []


def _convention(convention: Convention, project: str) -> Reading:
    claim, value = convention
    return Reading(Words(entity=project, aspect=CONVENTIONS, claim=claim, value=value))


def _readings(pattern: Pattern, match: re.Match[str], subject: str) -> list[Reading]:
    parts = {name: bare(text) for name, text in match.groupdict().items() if text}
    if not all(stands_alone(text) or text.isdecimal() for text in parts.values()):
        return []
    words = Words(
        entity=parts.get("entity", subject),
        aspect=pattern.aspect,
        claim=parts.get("topic", pattern.claim),
        value=parts["value"],
    )
    return [Reading(words, pattern.single, parts.get("old"))]


def _would_pass(clause: Clause, words: Words, excerpt: Excerpt) -> bool:
    """A doubt of the gate's is a reason to say nothing, not to trouble a person."""
    is_whole = clause.quote == excerpt.text
    return not is_trivial(clause.quote, whole=is_whole) and supports(clause.quote, words, "claim")


def _structured(excerpt: Excerpt) -> Iterator[Draft]:
    """Several values for one key in one save stand side by side."""
    seen = set()
    for fact in excerpt.facts:
        key = tuple(plain_name(fact.get(n, "")) for n in ("entity", "aspect", "group", "claim"))
        verb = "add_claim_value" if key in seen else "set_claim_value"
        seen.add(key)
        yield _draft(verb, dict(fact), excerpt, fact_quote(fact))


def _draft(verb: str, payload: Draft, excerpt: Excerpt, quote: str) -> Draft:
    evidence = [{"source_ref": excerpt.id, "quote": quote}]
    return {"operation": verb, "payload": payload, "evidence": evidence}


def _merge(duplicates: Finding, position: int) -> list[Draft]:
    """Names that look alike may still be two things, so a person decides."""
    survivor, *others = duplicates.entities
    payload = {"entity": survivor, "aliases": others[:20]}
    merge = {"operation": "merge_entities", "payload": payload, "risk": "review_required"}
    return [
        {"operation": "flag", "payload": payload},
        {**merge, "provenance": f"attention:${position}"},
    ]


def _parsed(draft: Draft) -> list[GraphOperation]:
    try:
        return parse_operations([draft])
    except Refusal:  # A name or a quote that is over the gate's limits.
        return []
