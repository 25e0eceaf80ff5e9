"""What in a prompt is meant to last: explicit statements, and corrections of the action before.

Pure. It prefers a candidate to a wrong rule, and silence to a needless candidate.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.commands import Command, commands_in
from signet_mcp.features.rules.triggers import Mentions
from signet_mcp.language import instructions as english
from signet_mcp.language.instructions import Sentence

ACTIVE, CANDIDATE = 3, 1
# A correction also earns points from its action, so it needs more.
ACTIVE_CORRECTION = 4
# A longer prompt is a plan or a paste, whose "must" and "never" specify its own task.
LONG_PROMPT, LONGEST_PROMPT = 900, 20_000
LONGEST_CORRECTION, LONGEST_QUOTE = 320, 400
MOST_PER_PROMPT = 3
# How many actions back, and ahead, a correction is looked for.
ACTIONS_BACK, ACTIONS_AHEAD = 6, 4

_NEW_POINT = re.compile(r"(?i)(?:oh,? )?(?:and|also|plus|btw|by the way|one more)\b")
_GOES_ON = re.compile(r"(?:just |only )?use\b|instead\b|(?:it|its|they|that|thats|because)\b")
_KEEP_OUT = re.compile(
    r"\b(?:(?:auto-?)?generated|codegen|vendored|output|upstream|submodule|owns|owned|managed by"
    r"|overwrit\w+|wiped|rebuilt|regenerat\w+|dumped|synced|frozen|immutable|read-?only|legacy"
    r"|by hand|hand-?edit\w*|manually|hands off|off[- ]limits|not yours|ha(?:s"
    r"|ve) to stay|must stay"
    r"|(?:dont|never|not|stop) (?:ever )?(?:touch|edit|modif|chang|patch)\w*|leave \S+ alone)\b"
)
_UNDOES = re.compile(
    r"git (?:checkout|restore|reset|revert|stash)\b|rm\b|\S+ (?:uninstall|remove)\b"
)


class Act(NamedTuple):
    """A command or an edit of the agent's."""

    command: str = ""
    paths: Sequence[str] = ()
    stopped: bool = False  # The user refused or interrupted it.


@dataclass(frozen=True)
class Noticed:
    quote: str
    is_clear: bool
    everywhere: bool = False
    corrected: list[str] = field(default_factory=list)


class _Target(NamedTuple):
    points: int
    triggers: list[str]


def notice(prompt: str, before: Sequence[Act] = (), after: Sequence[Act] = ()) -> list[Noticed]:
    """`before` and `after` are the actions between this prompt and its neighbours."""
    sentences = english.sentences_in(prompt[:LONGEST_PROMPT])
    found, rest = [], sentences
    if len(prompt) <= LONG_PROMPT and (lead := _lead(prompt, sentences)):
        correction = _correction(prompt, lead, before[-ACTIONS_BACK:], after[:ACTIONS_AHEAD])
        if correction:
            found, rest = [correction], [each for each in sentences if each not in lead]
    # What is added in the same breath as a correction is meant as it is.
    bonus = 2 if any(each.is_clear for each in found) else -2 * (len(prompt) > LONG_PROMPT)
    found += _statements(prompt, rest, bonus)
    if not found and len(prompt) <= LONG_PROMPT:
        found = _worth_a_look(prompt, sentences)[:1]
    return sorted(found, key=lambda each: not each.is_clear)[:MOST_PER_PROMPT]


def looks_like_correction(prompt: str) -> bool:
    """From its words alone, as a hook has them: whether it is worth asking the agent to save it."""
    if len(prompt) > LONG_PROMPT:
        return False
    objects = bool(english.OBJECTION.search(english.normalised(prompt)))
    return any(
        english.generality(each.plain) + objects >= 2 and not english.is_momentary(each.plain)
        for each in english.sentences_in(prompt)
    )


def is_worth_judging(prompt: str) -> bool:
    """Whether it may hold something lasting that the patterns cannot be sure of."""
    found = notice(prompt)
    objects = len(prompt) <= LONGEST_CORRECTION and english.OBJECTION.search(
        english.normalised(prompt)
    )
    return not all(each.is_clear for each in found) if found else bool(objects)


def _statements(prompt: str, sentences: list[Sentence], bonus: int) -> list[Noticed]:
    found: list[Noticed] = []
    start = stop = -1
    for each in sentences:
        typed = prompt[each.start : each.stop]
        if english.is_momentary(typed) or len(typed) > LONGEST_QUOTE:
            continue
        points, is_aside = english.generality(each.plain), _is_aside(typed, each)
        points += bonus * (bonus < 0 or points > 0) + (is_aside and points > 0)
        is_next = found and not prompt[stop : each.start].strip(" ,")
        if is_next and each.stop - start <= LONGEST_QUOTE and _goes_on(found[-1], each, points):
            whole = prompt[start : each.stop]
            is_clear = found[-1].is_clear or points >= ACTIVE
            found[-1], stop = _noticed(whole, is_clear), each.stop
        elif points >= CANDIDATE + _is_plain_order(each) or (is_aside and bonus >= 0):
            found.append(_noticed(typed, points >= ACTIVE))
            start, stop = each.start, each.stop
    return found


def _worth_a_look(prompt: str, sentences: list[Sentence]) -> list[Noticed]:
    quotes = [prompt[s.start : s.stop] for s in sentences if english.WORTH_A_LOOK.search(s.plain)]
    return [
        _noticed(quote, is_clear=False)
        for quote in quotes
        if len(quote) <= LONGEST_QUOTE and not english.is_momentary(quote)
    ]


def _noticed(quote: str, is_clear: bool) -> Noticed:
    return Noticed(quote, is_clear, bool(english.EVERYWHERE.search(english.normalised(quote))))


def _is_aside(typed: str, sentence: Sentence) -> bool:
    plain = english.normalised(typed)
    is_marked = english.ASIDE.search(plain) or english.CHANGE.search(plain)
    return bool(is_marked) and not english.is_request(sentence.plain)


def _is_plain_order(sentence: Sentence) -> bool:
    """Most tasks begin with a verb, so that alone is no reason to look."""
    return bool(english.IMPERATIVE.search(sentence.plain)) and not sentence.plain.startswith("use")


def _goes_on(last: Noticed, sentence: Sentence, points: int) -> bool:
    """Whether a sentence gives the remedy or the reason for the one before it."""
    if english.is_request(sentence.plain):
        return False
    is_remedy = points > 0 or english.FORBIDS.search(english.normalised(last.quote))
    return bool(_GOES_ON.match(sentence.plain) or (is_remedy and last.is_clear and points < ACTIVE))


def _lead(prompt: str, sentences: list[Sentence]) -> list[Sentence]:
    """The sentences that answer the last action, up to where the user turns to something else."""
    lead: list[Sentence] = []
    for each in sentences:
        typed = prompt[each.start : each.stop]
        turns = lead and (_NEW_POINT.match(typed) or english.is_request(each.plain))
        if turns or each.stop - sentences[0].start > LONGEST_CORRECTION:
            break
        if english.is_momentary(typed):
            return []
        lead.append(each)
    return lead


def _correction(
    prompt: str, lead: list[Sentence], before: Sequence[Act], after: Sequence[Act]
) -> Noticed | None:
    quote = prompt[lead[0].start : lead[-1].stop]
    said, plain = Mentions(quote), english.normalised(quote)
    objects = bool(english.OBJECTION.search(english.normalised(prompt[: lead[-1].stop])))
    if before and before[-1].stopped:
        before = [act for act in before if act.stopped]
    targets = [
        target._replace(points=target.points + act.stopped - (age > 0 and not act.stopped))
        for age, act in enumerate(reversed(before))
        for target in _targets(act, after, said, plain)
    ]
    target = max(targets, key=lambda each: each.points, default=None)
    if target is None or target.points < 1 or not target.triggers:
        return None
    statements = [each.plain for each in lead if not english.is_request(each.plain)]
    general = max(map(english.generality, statements), default=0)
    forbids = any(map(english.FORBIDS.search, statements))
    forbids |= target.triggers[0].startswith(triggers.EDIT) and target.points >= 2
    explains = any(map(english.PRESENT.search, statements))
    is_stopped = any(act.stopped for act in before[-2:])
    if not (objects or forbids or is_stopped or general >= 2 or (target.points > 2 and explains)):
        return None
    points = min(target.points, 3) + objects + forbids + explains + max(min(general, 3) - 1, 0)
    is_clear = points >= ACTIVE_CORRECTION and (forbids or explains or general >= 2)
    if points < 2:
        return None
    # A candidate is quoted at its action, which must then be more than a guess.
    is_tied = is_clear or (target.points >= 2 and (objects or forbids))
    return replace(_noticed(quote, is_clear), corrected=target.triggers if is_tied else [])


def _targets(act: Act, after: Sequence[Act], said: Mentions, plain: str) -> list[_Target]:
    """The points are for how surely the words are about this action."""
    is_undone = any(_UNDOES.match(each.command) for each in after[:2])
    if act.paths:
        edited = [path for each in after for path in each.paths]
        return [_edit(path, edited, said, plain, is_undone) for path in act.paths]
    later = [c for each in after if not _UNDOES.match(each.command) for c in _run_by(each)]
    later += [c for span in re.findall("`([^`]+)`", plain) for c in commands_in(span)]
    commands = [each for each in commands_in(act.command) if not each.is_incidental]
    return [_command(each, later, said, is_undone) for each in commands[:6]]


def _run_by(act: Act) -> list[Command]:
    return [each for each in commands_in(act.command) if not each.is_incidental][:1]


def _edit(path: str, later: list[str], said: Mentions, plain: str, is_undone: bool) -> _Target:
    """People name the file just edited all day. Only words about keeping out of it count."""
    if not _KEEP_OUT.search(plain) or path in later or path.startswith("/"):
        return _Target(-9, [])
    parts = path.split("/")
    is_named = any(part in said for part in (*parts, *re.split(r"[._-]", parts[-1])[:-1]) if part)
    return _Target(1 + is_named + is_undone, triggers.of_edit(path, later, said))


def _command(wrong: Command, later: list[Command], said: Mentions, is_undone: bool) -> _Target:
    if wrong in later:  # It was run again as it was, so it was not the fault.
        return _Target(-9, [])
    remedies = [each for each in later if _does_same_job(wrong, each, said)]
    remedy = remedies[0] if remedies else None
    names_remedy = remedy and any(w in said for w in set(remedy.words) - set(wrong.words))
    points = (said.count(wrong) > 0) + bool(remedy) + bool(names_remedy) + is_undone
    return _Target(points, triggers.of_command(wrong, remedy, said))


def _does_same_job(wrong: Command, other: Command, said: Mentions) -> bool:
    shared = {*wrong.operands, wrong.program} & {*other.operands, other.program}
    return bool(shared) or other.program in said
