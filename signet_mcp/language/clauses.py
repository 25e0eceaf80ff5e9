"""The clauses of English as people type it: lower case, with typos and without apostrophes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

LONGEST_SENTENCE = 400

_NOT_PROSE = re.compile(
    r"(```|~~~).*?(?:\1|\Z)|<([\w-]{1,40})>.{0,4000}?</\2>|^(?:>|\t| {4})[^\n]*"
    r"|(?<!\S)[\"“][^\"“”]{40,2000}[\"”]",
    re.DOTALL | re.MULTILINE,
)
_HANDED_OVER = re.compile(
    r"\b(?:rewrite|rephrase|reword|translate|proofread|summari[sz]e|paraphrase|pretend|act as"
    r"|role-?play|imagine|(?:said|says|wrote|writes):|(?:this|following) (?:text|e-?mail|message"
    r"|letter|article|paragraph|essay|post|review|story)s?\b)",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"\S(?:[^.!?\n]|[.!?](?=[^\s.!?]))*[.!?]*")
_CLAUSE_END = re.compile(
    r"[,;:](?:\s|$)|[()—]|\s-+\s| (?:so|but|because|since|which|anyway) "
    r"| and (?=(?:we|i|now|its|no|never|always|dont|use|the \w+ (?:is|are))\b)"
)
_LEAD_IN = re.compile(
    r"^(?:(?:[-*]|\d+\.|ok(?:ay)?|oh|ah|hey|so|and|but|also|well|yeah|btw|fyi|note(?: that)?"
    r"|please|pls|just|heads up|long story short|update|remember(?: that)?) )+"
)
_CORRECTS = re.compile(
    r"^(?:(?:no+|nope|nah|wait|actually|correction|sorry|wrong|scratch that|change of plans?)"
    r"(?: |$))+"
)
# In "no floats" and "no more jest", "no" is a ban and no interjection.
_BARE_NO = re.compile(r"no (?!(?:no|we|i|its|the|use|dont|never|wait|actually)\b)")
_ASKS = re.compile(
    r"(?:why|what|whats|how|which|who|where|is|are|was|does|did|has|should|shall|can|could|would"
    r"|will|(?:do|have|dont|didnt|havent) (?:we|you|i|they))\b(?<!^should(?= always| never))"
)
# A condition reaches to the end of its sentence, and a doubt to the end of its clause.
_SUPPOSES = re.compile(
    r"\b(?:if|unless|once|until|suppose|imagine|pretend|assume|plan(?:ning)? to)\b"
    r"|^(?:when|after|before(?! you ask| i forget))\b|^(?:maybe|perhaps)$"
)
_DOUBTS = re.compile(
    r"\b(?:whether|maybe|perhaps|might|wish|wonder\w*|consider\w*|thinking|not sure|going to|gonna"
    r"|someday|eventually|(?:ensure|verify|check|confirm|sure) (?:that|we))\b"
)
_FOR_THE_MOMENT = re.compile(
    r"\b(?:for now|right now|yet|temporarily|for (?:a|the) (?:sec\w*|moment|minute|bit)|this once"
    r"|this (?:time|one|round|run)|today|tonight"
    r"|(?:for|in|on) this (?!repo|project|codebase|team|app|workspace)\w+)\b(?<!as of today)"
)
_SPELLED_OUT = {
    "do not": "dont",
    "does not": "dont",
    "doesnt": "dont",
    "any more": "anymore",
    "any longer": "anymore",
    "going forward": "from now on",
    "went back to": "switched back to",
    "weve": "we have",
    "ive": "i have",
    "isnt": "is not",
    "arent": "are not",
    "w/": "with",
    "u": "you",
}
_SHORT_FORM = re.compile(rf"(?<!\S)(?:{'|'.join(_SPELLED_OUT)})(?![\w/-])")
_CUES = """
    actually anymore changed ditched dropped forget instead longer migrated moved never removed
    replaced stopped swapped switched upgraded using
"""


class TypedClause(NamedTuple):
    text: str  # In lower case, without apostrophes or a lead-in.
    corrects: bool  # It follows a "no" or an "actually".


def prose_of(text: str) -> str:
    """Without code, tagged blocks or long quotations."""
    return _NOT_PROSE.sub("\n", text)


def own_words(turn: str, longest: int) -> str:
    """Up to any text that it hands over. A longer turn is mostly a pasted page or log."""
    if handed_over := _HANDED_OVER.search(turn, 0, 2 * longest):
        turn = turn[: handed_over.start()].rpartition(". ")[0]
    return turn if len(turn) <= longest else ""


def sentences(text: str) -> list[str]:
    """Verbatim, and without code or quoted lines."""
    found = _SENTENCE.findall(prose_of(text))
    return [each.strip() for each in found if len(each) <= LONGEST_SENTENCE]


@lru_cache(maxsize=256)
def asserted(sentence: str) -> list[TypedClause]:
    """What a sentence holds to be so and to last, without what it asks or supposes."""
    plain = _plain(sentence)
    if _FOR_THE_MOMENT.search(plain):
        return []
    clauses: list[TypedClause] = []
    corrects = False
    for part in _CLAUSE_END.split(plain):
        text = _LEAD_IN.sub("", part.strip())
        if not _BARE_NO.match(text) and (opening := _CORRECTS.match(text)):
            text, corrects = _LEAD_IN.sub("", text[opening.end() :]), True
        if _SUPPOSES.search(text) or (_ASKS.match(text) and sentence.endswith("?")):
            return clauses
        if text and not (_ASKS.match(text) or _DOUBTS.search(text)):
            clauses.append(TypedClause(text, corrects or " actually " in text))
    return [] if sentence.endswith("?") else clauses


def typos_of(word: str) -> Iterator[str]:
    """With an inner letter left out, or two swapped. Other slips too often make another word."""
    for at in range(1, len(word) - 1):
        yield word[:at] + word[at + 1 :]
        yield word[:at] + word[at + 1] + word[at] + word[at + 2 :]


_MEANT = {typo: cue for cue in _CUES.split() for typo in typos_of(cue) if typo != "loner"}


def _plain(sentence: str) -> str:
    text = sentence.casefold().replace("’", "'")
    text = re.sub(r"\b(we|they|you)'re\b", r"\1 are", text)
    text = re.sub(r"""['"`“”*]""", "", text).rstrip(".!? ")
    text = re.sub(r"[a-z]{4,}", lambda word: _MEANT.get(word[0], word[0]), " ".join(text.split()))
    return _SHORT_FORM.sub(lambda short: _SPELLED_OUT[short[0]], text)
