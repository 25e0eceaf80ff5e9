"""Which sentences of an exchange say what came of it. English only: other text is kept whole."""

import re

from signet_mcp.language import instructions as english
from signet_mcp.language.instructions import Sentence
from signet_mcp.language.reports import is_chatter

LONGEST_TURN = 8000
# A longer sentence that says "later" or "today" describes something, and orders nothing.
LONGEST_MOMENTARY_WORDS = 30
FEWEST_CHARACTERS = 20

_MARKUP = re.compile(r"[*_`]")
# Beyond narration and courtesies, these only lead up to a result or offer more.
_PREAMBLE = re.compile(
    r"^(?:i (?:can|see|have to)|my (?:plan|goal)|heres? (?:is )?(?:a|the|what|how))\b"
    r"|\b(?:let me know|anything else|if youd? (?:want|like)|want me to|apolog\w+|my mistake)\b"
    r"|\b(?:good (?:question|catch|point)|youre (?:\w+ )?right)\b"
)
# True on the day, and of no use after it.
_PROGRESS = re.compile(
    r"^(?:done\W+)?(?:(?:the|all|both|everything|changes|is|are|was) )*"
    r"(?:committed|pushed|merged|released|tagged|closed|rebased|pr\b|tests?:|not run)"
    r"|^.{0,40}\b(?:tests?|checks?|build|lint|typecheck|suite)\b.{0,25}"
    r"\b(?:pass(?:es|ed|ing)?|succeed\w*|green|clean)\b.{0,40}$"
    r"|^\S+$|^\|"
)
_CHORE = re.compile(
    r"^(?:just |go ahead and )?(?:commit|push|ship|merge|do it|go ahead|continue|undo|revert"
    r"|lgtm|looks good|open a|create a|run the)\b"
)
_SNIPPET = re.compile(r"\s*```(?!diff)\w*\n[^`]{1,160}```")
_ACKNOWLEDGES = re.compile(r"^\W*(?:noted|got it|understood|will do|ok(?:ay)?\W*$|makes sense)")
_DECIDES = re.compile(
    r"\b(?:decided|decision|agreed|settled|signed off|(?:go|going|went) with|standardi[sz]ed"
    r"|(?:rule|policy|convention) is|(?:must|has to|have to) (?:be|stay|never|always|not))\b"
)
# How something is going wrong, or a pasted log.
_SYMPTOM = re.compile(
    r"\b(?:keeps? \w+ing|(?:is|are) (?:broken|failing|stuck)|crashes|hangs|doesnt (?:work|show))\b"
    r"|^(?:it|its|this|that|now it|still)\b.*\b(?:still|doesnt|isnt|fails?|looks|seems|shows)\b"
    r"|\b(?:when|if) i\b|\bi (?:had|get|got|see|saw|want to)\b"
    r"|[a-z]\S*:\d+(?::\d|\s@)|\.\w{2,3}:\d+|\w(?:error|exception):"
)
_ORDER = re.compile(
    r"^(?:just )?(?:read|re-?read|check|add|give|set ?up|proceed|do|make|write|update|remove|delete"
    r"|create|test|verify|compare|search|explain|tell|think|examine|browse|analy[sz]e)\b"
)
_PRESCRIBES = re.compile(
    r"\b(?:not|never|dont|instead|rather than|should(?:nt)?|must|has to|have to|only|always)\b"
)
_CONCLUDES = re.compile(
    r"\b(?:because|cause[sd]?|the (?:fix|issue|problem|bug|rule|reason)|fixed|so that|instead"
    r"|settled|recap|final|decid\w+|exactly|must|never|always|now)\b"
)
_SUPERSEDES = re.compile(
    r"\b(?:amend(?:ed|ment|ing)|supersed\w+|overrul\w+|change of plans?|scratch that"
    r"|(?:new|revis\w+|updated?|chang\w+|replac\w+|revers\w+)(?: \w+){0,3} "
    r"(?:rule|policy|decision))\b"
)
_CHANGES = re.compile(
    r"\b(?:changed (?:my|our) minds?|from now on|(?:is|are) now|after all|correction)\b"
)


def results_in(reply: str) -> list[Sentence]:
    """What an assistant found or did, without narration, questions, courtesies or progress."""
    results = []
    for each in english.sentences_in(reply[:LONGEST_TURN]):
        plain = _MARKUP.sub("", each.plain).strip()
        if is_chatter(plain) or _PREAMBLE.search(plain) or plain.endswith(("?", "？")):
            continue
        if plain.endswith(":") and (snippet := _SNIPPET.match(reply, each.stop)):
            results.append(each._replace(stop=snippet.end()))
        elif _says_something(plain) and not (plain.endswith(":") or _is_progress(plain)):
            results.append(each)
    return results


def statements_in(prompt: str) -> list[Sentence]:
    """What a user held to be so, without questions, requests or orders for the moment."""
    return [
        each
        for each in english.sentences_in(prompt[:LONGEST_TURN])
        if _says_something(each.plain)
        and not (english.is_request(each.plain) or _CHORE.match(each.plain))
        and not (_SYMPTOM.search(each.plain) or each.plain.endswith(("？", "吗", "吧")))
    ]


def is_for_the_moment(plain: str) -> bool:
    return len(plain.split()) <= LONGEST_MOMENTARY_WORDS and english.is_momentary(plain)


def is_meant_to_last(typed: str) -> bool:
    """Whether a statement stands by itself, where most only describe the task that they open."""
    plain = english.normalised(typed)
    cues = (_DECIDES, _SUPERSEDES, english.CHANGE, english.ASIDE)
    lasting = (english.generality(each.plain) > 1 for each in english.sentences_in(typed))
    return any(cue.search(plain) for cue in cues) or any(lasting)


def objects(prompt: str) -> bool:
    return bool(english.OBJECTION.search(english.normalised(prompt[:LONGEST_TURN])))


def prescribes(plain: str) -> bool:
    return bool(_PRESCRIBES.search(plain))


def is_order(plain: str) -> bool:
    """For the task of its day."""
    return bool(_ORDER.match(plain))


def acknowledges(reply: str) -> bool:
    return bool(_ACKNOWLEDGES.match(english.normalised(reply[:40])))


def asks(reply: str) -> bool:
    return "?" in reply[-200:]


def concludes(plain: str) -> bool:
    return bool(_CONCLUDES.search(plain))


def amends(text: str, *, is_typed: bool) -> bool:
    plain = english.normalised(text[:LONGEST_TURN])
    cues = (_SUPERSEDES, _CHANGES, english.CHANGE) if is_typed else (_SUPERSEDES,)
    return any(cue.search(plain) for cue in cues)


def _says_something(plain: str) -> bool:
    return len(plain.encode(errors="replace")) >= FEWEST_CHARACTERS and not is_for_the_moment(plain)


def _is_progress(plain: str) -> bool:
    return plain.isascii() and bool(_PROGRESS.search(plain))
