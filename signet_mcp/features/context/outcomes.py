"""What came of the earlier exchanges that match a prompt.

A request is what matches a prompt best, and helps least. So a match only says where to read: the
session is followed for as long as it stays on the subject, and its corrections and last result are
quoted. A later session that amends them comes first.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from signet_mcp.features.context.compose import Quote, Recipient
from signet_mcp.features.context.exchanges import Exchange, exchanges_around, is_whole
from signet_mcp.features.recall.relevance import NOTE_FLOOR, Relevance
from signet_mcp.features.rules.rulebook import Rule
from signet_mcp.language import outcomes as english
from signet_mcp.language.instructions import Sentence, sentences_in
from signet_mcp.language.lasting import lastingness
from signet_mcp.language.reversals import reverses
from signet_store.catalog import Mask
from signet_store.records import Evidence

# In characters: of all that is quoted, of one reply, and of one prompt.
ROOM, REPLY_ROOM, PROMPT_ROOM = 1500, 800, 420
# A longer prompt is mostly pasted, so only a sentence that stands by itself is taken from it.
LONGEST_TYPED = 1200
SESSIONS_READ, MOST_CANDIDATE_RULES = 3, 2
# A candidate with no cue word is quoted only if its shape makes it this likely to be lasting.
LIKELY_LASTING = 0.75
# A session whose best turn trails the best of all by more than this is not read.
TRAILING = 0.15
# Above the floor: for a prompt that continues a conversation, which has context of its own, and
# for an outcome that reports work and has no word of the user's.
FOLLOW_UP_MARGIN, REPORT_MARGIN = 0.15, 0.12
# An outcome holds one more of the prompt's terms for each so many, up to a limit.
TERMS_PER_SHARED, MOST_SHARED = 5, 3
# An exchange is on the subject if it shares this many terms. Likeness to the prompt can stand for
# one of them, or rule it out.
SHARED_TERMS, ON_SUBJECT, OFF_SUBJECT = 2, 0.35, 0.25
# An amendment may be this much less relevant than the floor, or only this like what it amends.
AMENDMENT_SLACK, AMENDMENT_LIKENESS = 0.2, 0.5
# An amendment that repeats this share of an outcome's terms stands without it. One on the same
# subject has this share in common with it.
RESTATED, SAME_SUBJECT = 0.6, 0.25
AMENDED = "amended since"


@dataclass(frozen=True)
class _Said:
    """Some sentences of one turn."""

    turn: Evidence
    sentences: Sequence[Sentence]
    note: str = ""

    @property
    def texts(self) -> list[str]:
        return [self.turn.content[each.start : each.stop] for each in self.sentences]

    @property
    def amends(self) -> bool:
        return english.amends(" ".join(self.texts), is_typed=self.turn.origin == "user")

    def quote(self) -> Quote:
        spans = tuple((each.start, each.stop) for each in self.sentences)
        return Quote(self.turn.number, spans[0][0], spans, self.note)


def outcomes(
    recipient: Recipient, relevance: Relevance, known: Mask, *, is_follow_up: bool
) -> list[Quote]:
    """`known` are the rows that the session has had or said. Hold the store's lock."""
    reader = _Reader(recipient, relevance, known)
    outcome = reader.best_outcome(is_follow_up=is_follow_up)
    # An outcome has what its own sessions settled, which may overrule a candidate from them.
    candidates = reader.candidate_rules({said.turn.session for said in outcome})
    return [said.quote() for said in _fitting([*outcome[:1], *candidates, *outcome[1:]])]


class _Reader:
    def __init__(self, recipient: Recipient, relevance: Relevance, known: Mask) -> None:
        self._recipient, self._relevance, self._known = recipient, relevance, known
        self._store, self._columns = recipient.call.store, recipient.call.store.catalog.rows
        self._elsewhere = recipient.visible & ~recipient.said_here
        self._current = recipient.rows & ~recipient.retired_rows
        self._current &= self._columns["feedback"] >= 0

    def candidate_rules(self, left_out: set[str | None]) -> list[_Said]:
        """What the user stated or corrected, though nobody has judged it to be a rule."""
        wanted = self._current & ~self._known & ~self._store.catalog.where("session", *left_out)
        scores = self._relevance.turns(wanted, NOTE_FLOOR)
        rules = self._recipient.rulebook.with_status("candidate")
        matching = [(scores[row], rule, row) for rule in rules for row in rule.rows & scores.keys()]
        best_first = sorted(matching, key=lambda each: -each[0])
        said = (self._candidate(rule, row) for _, rule, row in best_first)
        return list(islice(filter(None, said), MOST_CANDIDATE_RULES))

    def best_outcome(self, *, is_follow_up: bool) -> list[_Said]:
        floor = self._relevance.turn_floor + FOLLOW_UP_MARGIN * is_follow_up
        scores = self._relevance.turns(self._elsewhere, floor, both_ways=True)
        best = max(scores.values(), default=0)
        for row in self._one_per_session(r for r in scores if scores[r] >= best - TRAILING):
            outcome = self._outcome(row, self._relevance.subject)
            typed = [said for said in outcome if said.turn.origin == "user"]
            if scores[row] < floor + REPORT_MARGIN and (is_follow_up or not typed):
                outcome = typed
            if self._answers(outcome):
                return self._with_amendments(outcome)
        return []

    def _candidate(self, rule: Rule, row: int) -> _Said | None:
        [turn] = self._store.evidence.fetch([row])
        start = turn.content.find(rule.quote)
        if start < 0 or rule.permits or turn.origin != "user" or not is_whole(self._store, turn):
            return None
        sentences = [
            each
            for each in english.statements_in(turn.content)
            if each.start < start + len(rule.quote) and each.stop > start
        ]
        said = _Said(turn, sentences)
        is_lasting = rule.corrected or english.is_meant_to_last(rule.quote)
        is_lasting = is_lasting or lastingness(rule.quote) >= LIKELY_LASTING
        return said if is_lasting and self._subject([said]) & self._relevance.subject else None

    def _answers(self, outcome: list[_Said]) -> bool:
        """Sharing one word with the prompt is chance."""
        asked = self._relevance.subject
        needed = min(max(SHARED_TERMS, len(asked) // TERMS_PER_SHARED), MOST_SHARED)
        return _words_in(self._subject(outcome) & asked) >= needed

    def _with_amendments(self, outcome: list[_Said]) -> list[_Said]:
        subject, rows = self._subject(outcome), [said.turn.number for said in outcome]
        times, sessions = self._columns["occurred_at"], self._columns["session"]
        last = max(rows, key=lambda row: (times[row], row))
        is_later = (times > times[last]) | ((times == times[last]) & (np.arange(len(times)) > last))
        later = self._elsewhere & is_later & (sessions != sessions[last])
        near = [
            *self._relevance.turns(later, self._relevance.turn_floor - AMENDMENT_SLACK),
            *self._relevance.turns_like(rows, later, AMENDMENT_LIKENESS),
        ]
        for row in sorted(self._one_per_session(near), key=lambda row: (times[row], row)):
            newer = self._outcome(row, subject | self._relevance.subject)
            changes = self._subject(said for said in newer if said.amends)
            shared = (terms := self._subject(newer)) & subject
            fewest = max(SHARED_TERMS, SAME_SUBJECT * min(len(terms), len(subject)))
            if len(shared) >= fewest and changes & (subject | self._relevance.subject):
                is_restated = len(shared) >= RESTATED * len(subject)
                outcome = newer + ([] if is_restated else [*_amended(outcome, newer)])
        return outcome

    def _one_per_session(self, rows: Iterable[int]) -> list[int]:
        """For each of the first few sessions, the first of its rows."""
        first: dict[int, int] = {}
        for row in rows:
            first.setdefault(self._columns["session"][row], row)
        return list(first.values())[:SESSIONS_READ]

    def _outcome(self, row: int, subject: frozenset[str]) -> list[_Said]:
        """The last result on the subject, and then what the user said on the way, newest first."""
        stated: list[_Said] = []
        results: list[_Said] = []
        is_stale, before = False, None
        for exchange in exchanges_around(self._store, row, self._elsewhere):
            prompt, reply, is_match = exchange
            if is_match or self._is_on_subject(exchange, subject):
                said = self._stated(exchange, before, subject)
                # A reply repeats what it was told, so it is as stale as that is.
                is_stale = (is_stale and not said) or bool(prompt and self._is_stale(prompt))
                if said and prompt and (_is_answered(before) or english.objects(prompt.content)):
                    results = []  # They were proposals, or have just been corrected.
                stated += said
                if reply and not is_stale:
                    results += self._result(reply, subject | self._subject(said))
            before = exchange
        results = [r for r in results if _words_in(self._subject([r]) & subject) >= SHARED_TERMS]
        fullest = max(results, key=lambda r: len(self._subject([r]) & subject), default=None)
        kept = [each for each in results if each is fullest or each is results[-1]]
        return [*kept[::-1][:1], *stated[::-1], *kept[::-1][1:]]

    def _is_on_subject(self, exchange: Exchange, subject: frozenset[str]) -> bool:
        text = "\n".join(turn.content[: english.LONGEST_TURN] for turn in exchange.turns)
        likeness = self._relevance.likeness(turn.number for turn in exchange.turns)
        shared = self._relevance.subject_of(text) & subject
        is_known_to_differ = 0 < likeness < OFF_SUBJECT
        return len(shared) + (likeness >= ON_SUBJECT) >= SHARED_TERMS and not is_known_to_differ

    def _is_stale(self, prompt: Evidence) -> bool:
        sentences = sentences_in(prompt.content[: english.LONGEST_TURN])
        is_momentary = sentences and all(english.is_for_the_moment(s.plain) for s in sentences)
        return bool(is_momentary) or not self._current[prompt.number]

    def _stated(
        self, exchange: Exchange, before: Exchange | None, subject: frozenset[str]
    ) -> list[_Said]:
        """An answer, an objection or a plain statement: not the description of a task."""
        prompt, reply, _ = exchange
        if not prompt or not self._current[prompt.number]:
            return []
        text = prompt.content
        is_told = _is_answered(before) or english.acknowledges(reply.content) if reply else True
        is_objection = before is not None and english.objects(text)
        rules = self._recipient.rulebook.with_status("active")
        quotes = [rule.quote for rule in rules if prompt.number in rule.rows]
        sentences = [
            each
            for each in english.statements_in(text)
            for typed in [text[each.start : each.stop]]
            for prescribes in [english.prescribes(each.plain)]
            if prescribes or not english.is_order(each.plain)
            for responds in [is_told or is_objection or (before is not None and prescribes)]
            if (responds and len(text) <= LONGEST_TYPED) or english.is_meant_to_last(typed)
            if not any(typed in quote or quote in typed for quote in quotes)
        ]
        return self._best(prompt, sentences, subject, PROMPT_ROOM)

    def _result(self, reply: Evidence, subject: frozenset[str]) -> list[_Said]:
        if not self._current[reply.number]:
            return []
        return self._best(reply, english.results_in(reply.content), subject, REPLY_ROOM)

    def _best(
        self, turn: Evidence, sentences: list[Sentence], subject: frozenset[str], room: int
    ) -> list[_Said]:
        """As many as fit: those on the subject, those that conclude, and then the first."""

        def worth(each: Sentence) -> float:
            shared = self._relevance.subject_of(turn.content[each.start : each.stop]) & subject
            opening = 1 / (1 + each.start / REPLY_ROOM)
            return math.sqrt(len(shared)) + english.concludes(each.plain) + opening

        kept = []
        for each in sorted(sentences, key=worth, reverse=True):
            if each.stop - each.start <= room:
                kept.append(each)
                room -= each.stop - each.start
        return [_Said(turn, sorted(kept))] if kept else []

    def _subject(self, said: Iterable[_Said]) -> frozenset[str]:
        return self._relevance.subject_of("\n".join(text for each in said for text in each.texts))


def _words_in(terms: frozenset[str]) -> float:
    """A script without spaces has a term for every pair of characters, which says much less."""
    return sum(1 if term.isascii() or len(term) > 2 else 1 / 3 for term in terms)


def _is_answered(before: Exchange | None) -> bool:
    """Whether the next prompt answers a question of the assistant's."""
    return bool(before and before.reply and english.asks(before.reply.content))


def _amended(older: list[_Said], newer: list[_Said]) -> Iterator[_Said]:
    """What the amendment leaves of an outcome, marked as such."""
    changes = "\n".join(text for said in newer for text in said.texts)
    for said in older:
        pairs = zip(said.sentences, said.texts, strict=True)
        if kept := [sentence for sentence, text in pairs if not reverses(changes, text)]:
            yield replace(said, sentences=kept, note=AMENDED)


def _fitting(said: list[_Said]) -> list[_Said]:
    """Those that fit, in order of priority. They are then shown newest first."""
    kept: dict[int, _Said] = {}
    room = ROOM
    for each in said:
        if each.turn.number not in kept and (size := sum(map(len, each.texts))) <= room:
            kept[each.turn.number] = each
            room -= size
    return sorted(kept.values(), key=lambda s: (s.turn.occurred_at, s.turn.number), reverse=True)
