"""What in a prompt is meant to last: explicit statements, and corrections of the action before.

Pure. It prefers a candidate to a wrong rule, and silence to a needless candidate.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.commands import Command, commands_in
from signet_mcp.features.rules.corrected import of_command, of_edit
from signet_mcp.features.rules.triggers import Mentions
from signet_mcp.language import instructions as english
from signet_mcp.language.english import STOP_WORDS
from signet_mcp.language.instructions import Sentence
from signet_mcp.language.lasting import lastingness

# Points for cue words: an explicit statement is a rule, whatever its shape.
EXPLICIT = 3
# How lasting words must seem to be a rule by themselves, and a candidate. The first keeps wrong
# rules to a few in a thousand real prompts.
CLEAR, POSSIBLE = 0.985, 0.6
WORTH_ASKING = 0.9
# Enough for an explicit statement, and for a sentence that goes on from a rule.
PLAUSIBLE = 0.2
# The same for a correction, by its points. The more plainly an action was corrected, the less the
# words need to say.
CLEAR_AT_ACTION = {2: 0.6, 3: 0.25, 4: 0.05, 5: 0.0}
# A longer prompt is a plan or a paste, whose "must" and "never" specify its own task.
BRIEF, LONG_PROMPT, LONGEST_PROMPT = 260, 900, 20_000
LONGEST_CORRECTION, LONGEST_QUOTE = 320, 400
MOST_PER_PROMPT, MOST_LINES = 3, 4
# How many actions back, and ahead, a correction is looked for.
ACTIONS_BACK, ACTIONS_AHEAD = 6, 4

_NEW_POINT = re.compile(r"(?i)(?:oh,? )?(?:and|also|plus|btw|by the way|one more)\b")
_GOES_ON = re.compile(r"(?:just |only )?use\b|instead\b|(?:it|its|they|that|thats|because)\b")
_APPLIES = {"goes", "holds", "true", "applies", "same", "valid", "rule", "mine"}
_KEEP_OUT = re.compile(
    r"\b(?:(?:auto-?)?generated|codegen|vendored|upstream|submodule|owns|owned|managed by"
    r"|(?:is|are|its|thats) (?:\S+ ){0,2}output"
    r"|overwrit\w+|wiped|rebuilt|regenerat\w+|dump(?:s|ed)|synced|frozen|immutable|read-?only|legacy"
    r"|by hand|hand-?edit\w*|manually|hands off|off[- ]limits|not yours|ha(?:s"
    r"|ve) to stay|must stay"
    r"|evaporat\w+|spits|writes over|stays as|remain|only read|comes? out of|not th(?:at|is) file"
    r"|(?:made|written|built|produced) by|compiled|rewrites|as delivered|(?:get|be) touched"
    r"|leave [\w ]{1,24} to me|put it back|rather than edit\w*"
    r"|this folder|alter|clobber\w*|lock ?file"
    r"|(?:dont|never|not|stop) (?:ever )?(?:touch|edit|modif|chang|patch)\w*|leave \S+ alone)\b"
)
_POINTS_BACK = re.compile(r"^(?:\S+ ){0,2}(?:that|this)\b(?! (?:repo|project|is for))|\bon that\b")
_PASTED = re.compile(
    r"^\s*[-+]\S* |[{}|]|=>|\w\(\w|(?:^|\s)@[\w-]+/|https?:|(?i:\b(?:error|failed)\b.{0,30}:)"
)
_NO = re.compile(r"(?:n+o+|nope|nah)\b")
_AGREES = re.compile(r"(?:\w+,? )?makes (?:[\w ]{1,10} )?sense\b|always (?:good|nice|great|fun)\b")
_YOU_DID = re.compile(r"(?:why did |i see )?you(?:ve| have)? (?:just )?(?:modif|edit|chang|touch)")
_EVER = re.compile(r"\b(?:no|not|dont|never)\b.*[,.!] ever(?:[,.!]|$)")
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
    if len(prompt) > LONG_PROMPT:
        plain = [each for each in sentences if english.generality(each.plain) >= EXPLICIT + 2]
        return _statements(prompt, plain)[:MOST_PER_PROMPT]
    found = []
    if prompt.count("\n") <= MOST_LINES and (lead := _lead(prompt, sentences)):
        correction = _correction(prompt, lead, before[-ACTIONS_BACK:], after[:ACTIONS_AHEAD])
        if correction:
            found, sentences = [correction], [each for each in sentences if each not in lead]
    found += _statements(prompt, sentences)
    if not found:
        found = _worth_a_look(prompt, sentences)[:1]
    return sorted(found, key=lambda each: not each.is_clear)[:MOST_PER_PROMPT]


def looks_like_correction(prompt: str) -> bool:
    """From its words alone, as a hook has them: whether it is worth asking the agent to save it."""
    sentences = english.sentences_in(prompt) if len(prompt) <= LONG_PROMPT else []
    return any(_strength(prompt[s.start : s.stop], s) >= WORTH_ASKING for s in sentences)


def is_worth_judging(prompt: str) -> bool:
    """Whether it may hold something lasting that the patterns cannot be sure of."""
    return not all(each.is_clear for each in notice(prompt))


def _strength(typed: str, sentence: Sentence) -> float:
    if english.is_momentary(typed) or len(typed) > LONGEST_QUOTE or _AGREES.match(sentence.plain):
        return 0.0
    seeming = lastingness(typed) if len(sentence.plain.split()) > 1 else 0.0
    if english.generality(sentence.plain) >= EXPLICIT and seeming >= PLAUSIBLE:
        return max(seeming, CLEAR)
    is_unfit = english.is_request(sentence.plain) or _PASTED.search(typed)
    if is_unfit:
        return min(seeming, PLAUSIBLE)
    is_global = seeming >= POSSIBLE and english.EVERYWHERE.search(sentence.plain)
    return max(seeming, CLEAR) if is_global else seeming


def _statements(prompt: str, sentences: list[Sentence]) -> list[Noticed]:
    """A rule is a run of sentences: what is asked, with its reason or its remedy."""
    runs: list[tuple[int, int, float]] = []
    for each in sentences:
        typed = prompt[each.start : each.stop]
        strength = _strength(typed, each)
        start, stop, earlier = runs[-1] if runs else (0, 0, 0.0)
        is_next = runs and not prompt[stop : each.start].strip(" ,")
        is_next = is_next and each.stop - start <= LONGEST_QUOTE and not _NEW_POINT.match(typed)
        are_two = english.generality(each.plain) >= EXPLICIT and _is_explicit(prompt[start:stop])
        is_reason = _GOES_ON.match(each.plain) or english.generality(each.plain) > 0
        goes_on = strength >= 2 * PLAUSIBLE or (strength and is_reason)
        if _only_widens(each.plain):
            if widened := _widened(prompt, sentences, each):
                runs[:] = [*(run for run in runs if run[1] <= widened[0]), widened]
        elif is_next and goes_on and not (are_two or english.is_request(each.plain)):
            # Of two sentences that each seem lasting, both together seem so even more.
            together = lastingness(prompt[start : each.stop]) * (min(earlier, strength) > POSSIBLE)
            runs[-1] = start, each.stop, max(earlier, strength, together)
        elif strength >= POSSIBLE:
            runs.append((each.start, each.stop, strength))
    # People state a rule briefly. In a longer prompt, the same words are usually about its task.
    return [
        _noticed(quote, strength >= CLEAR and (len(prompt) <= BRIEF or _is_explicit(quote)))
        for start, stop, strength in runs
        for quote in [prompt[start:stop]]
    ]


def _only_widens(plain: str) -> bool:
    rest, scopes = english.EVERYWHERE.subn("", plain)
    return bool(scopes) and set(re.findall(r"\w+", rest)) <= STOP_WORDS | _APPLIES


def _widened(
    prompt: str, sentences: list[Sentence], last: Sentence
) -> tuple[int, int, float] | None:
    """ "That goes for every repo" makes a rule of the point that it ends."""
    start = None
    for each in reversed(sentences[: sentences.index(last)][-2:]):
        typed = prompt[each.start : each.stop]
        is_unfit = english.is_momentary(typed) or english.is_request(each.plain)
        if is_unfit or last.stop - each.start > BRIEF:
            break
        start = each.start
        if _NEW_POINT.match(typed):
            break
    return None if start is None else (start, last.stop, CLEAR)


def _is_explicit(text: str) -> bool:
    return any(english.generality(each.plain) >= EXPLICIT for each in english.sentences_in(text))


def _worth_a_look(prompt: str, sentences: list[Sentence]) -> list[Noticed]:
    quotes = [
        typed
        for each in sentences
        for typed in [prompt[each.start : each.stop]]
        if english.WORTH_A_LOOK.search(each.plain) or _is_an_aside(typed, each)
    ]
    return [
        _noticed(quote, is_clear=False)
        for quote in quotes
        if len(quote) <= LONGEST_QUOTE and not english.is_momentary(quote)
    ]


def _is_an_aside(typed: str, sentence: Sentence) -> bool:
    """What is said "by the way" is not about the task, so it may outlast it."""
    is_stated = english.PRESENT.search(sentence.plain) and not english.is_request(sentence.plain)
    is_aside = is_stated and english.ASIDE.search(english.normalised(typed))
    return bool(is_aside) and lastingness(typed) >= PLAUSIBLE


def _noticed(quote: str, is_clear: bool) -> Noticed:
    return Noticed(quote, is_clear, bool(english.EVERYWHERE.search(english.normalised(quote))))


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
    said, plain = Mentions(quote), english.normalised(prompt[: lead[-1].stop])
    if before and before[-1].stopped:
        before = [act for act in before if act.stopped]
    targets = [
        target._replace(points=target.points + 2 * act.stopped - (age > 0 and not act.stopped))
        for age, act in enumerate(reversed(before))
        for target in _targets(act, after, said, plain)
        if not age or act.paths or any(map(said.count, commands_in(act.command)))
    ]
    target = max(targets, key=lambda each: each.points, default=None)
    if target is None or target.points < min(CLEAR_AT_ACTION) or not target.triggers:
        return None
    if _PASTED.search(quote) or all(english.is_request(each.plain) for each in lead):
        return None
    strengths = (_strength(prompt[each.start : each.stop], each) for each in lead)
    strength = max(lastingness(prompt[: lead[-1].stop]), *strengths, bool(_EVER.search(plain)))
    is_clear = strength >= CLEAR_AT_ACTION[min(target.points, max(CLEAR_AT_ACTION))]
    if is_clear or strength >= 2 * PLAUSIBLE:
        return replace(_noticed(quote, is_clear), corrected=target.triggers)
    return None


def _targets(act: Act, after: Sequence[Act], said: Mentions, plain: str) -> list[_Target]:
    """The points are for how surely the words correct this action."""
    points = any(_UNDOES.match(each.command) for each in after[:2]) + bool(
        _POINTS_BACK.search(plain)
    )
    if act.paths:
        edited = [path for each in after for path in each.paths]
        # People name the file just edited all day. Only words about keeping out of it count.
        is_sent_away = edited and (act.stopped or _NO.match(plain) or _YOU_DID.match(plain))
        if not (
            _KEEP_OUT.search(plain) or is_sent_away or (after and _UNDOES.match(after[0].command))
        ):
            return []
        points += (2 + bool(is_sent_away)) * bool(_KEEP_OUT.search(plain))
        paths = [path for path in act.paths if path not in edited and not path.startswith("/")]
        return [_edit(path, edited, said, points) for path in paths]
    later = [command for each in after for command in _run_by(each)]
    commands = [each for each in commands_in(act.command) if not (each.is_incidental or each.reads)]
    objects = act.stopped or bool(english.NEGATES.search(plain) or english.OBJECTION.search(plain))
    objects |= plain.startswith("always ")
    bans = " ".join(triggers.banned_in(plain))
    banned, programs = Mentions(bans), {each.program for each in commands}
    for flag in re.findall(r"\bwithout `?(--?\w[\w-]*)", plain):
        later += commands_in(f"{act.command} {flag}")[-1:]
    # A command in backticks is the remedy, unless it is the very thing that the user forbids.
    later += [
        command
        for span in re.findall("`([^`]+)`", plain)
        for command in commands_in(span)
        if not (span in bans and command.program in programs)
    ]
    return [
        _command(each, later, said, points + 2 * bool(banned.count(each)), objects)
        for each in commands[:6]
        if each not in later  # One that was run again as it was cannot have been the fault.
    ]


def _run_by(act: Act) -> list[Command]:
    """Its first real work, which may come after undoing the fault: `rm lock && pnpm add`."""
    commands = (each for each in commands_in(act.command) if not each.is_incidental)
    return [each for each in commands if not _UNDOES.match(" ".join(each.words))][:1]


def _edit(path: str, later: list[str], said: Mentions, points: int) -> _Target:
    def is_named(path: str) -> bool:
        return any(part in said for part in (*path.split("/"), *re.split(r"[/._-]", path)[:-1]))

    points += is_named(path) + any(map(is_named, later[:1]))
    return _Target(points, of_edit(path, later, said))


def _command(
    wrong: Command, later: list[Command], said: Mentions, points: int, objects: bool
) -> _Target:
    is_named = said.count(wrong) > 0
    remedy = next((each for each in later if _redoes(wrong, each)), None)
    new = {remedy.program, *remedy.pieces} - {wrong.program, *wrong.pieces} if remedy else set()
    if any(word in said for word in new):
        points += 4 + is_named
    elif objects or points:
        # Another way of doing it, which the user named or the same program offers.
        others = (
            c for c in later if c.program in said or (c.program == wrong.program and is_named)
        )
        points += is_named + 2 * bool(remedy)
        if remedy is None and (remedy := next((c for c in others if not c.reads), None)):
            points += 1
    return _Target(points, of_command(wrong, remedy, said))


def _redoes(wrong: Command, other: Command) -> bool:
    """The same job, and not the next step: `git pull origin` does not redo `git push origin`."""
    if other.reads:
        return False
    if wrong.program != other.program:
        return not {wrong.program, *wrong.operands}.isdisjoint(other.operands)
    if other.subcommands[:1] != wrong.subcommands[:1]:
        return bool(other.subcommands) and not triggers.is_ordinary(other.subcommands[0])
    # With other files or arguments in place of the old ones, it is other work.
    is_replaced = set(wrong.operands) - set(other.operands) and set(other.operands) - set(
        wrong.operands
    )
    return not is_replaced
