"""The parts of a text that plainly assert something, in the writer's own voice."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

LONGEST_SENTENCE = 400
# A longer turn is mostly a pasted page or log, whose "I" and "always" are somebody else's.
LONGEST_TYPED = 2000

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
_LABEL = re.compile(r"^\**([A-Z][\w.-]*(?: [A-Z][\w.-]*)?)\**:\** ", re.MULTILINE)
_BULLET = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)(?<!\b[A-Z][rst]\.)\s+")
_NEW_CLAUSE = re.compile(r";\s+|\s[-\u2013—]\s|,? (?:and|but|so) (?=(?:I|we|my|our)\b)")
_LEAD_IN = re.compile(
    r"(?:(?:by the way|btw|fyi|also|and|but|so|ok(?:ay)?|oh|well|yes|yeah|no(?=,)|actually|please"
    r"|first(?:ly)?|second(?:ly)?|lastly|finally|additionally|one (?:more|last) thing"
    r"|anyway|personally|in general|generally|as a rule|for the record|just so you know|heads up"
    r"|(?:remember|note|keep in mind)(?: that|:|,)|remember(?= (?:I|we|my|our)\b)"
    r"|(?:update|correction|reminder|important|rule|convention|preference|fact):"
    r"|from now on|going forward|moving forward|as of (?:today|now)|these days|now(?=,| (?:I|we)\b)"
    r"|(?:in|for) this (?:project|repo|repository|codebase))[,:!]?\s+)*",
    re.IGNORECASE,
)
_UNSURE = re.compile(
    r"\b(?:(?<!even )if|unless|whether|maybe|perhaps|probably|might|could|would(?! like you)"
    r"|wish|suppose|assum\w+"
    r"|hopefully|used to|for now|for the moment|temporarily|this time|this once|just kidding"
    r"|for example|let's say|not sure|I (?:think|guess|doubt)|for this (?!project|repo|codebase))\b"
    r"|\[REDACTED|\[withheld",
    re.IGNORECASE,
)
_CHANGE = re.compile(
    r"\b(?:now|going forward|moving forward|as of today|instead|these days)\b"
    r"|^(?:update|correction):",
    re.IGNORECASE,
)
STANDING = re.compile(r"\b(?:from now on|going forward|moving forward|as a rule)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Clause:
    quote: str  # Its whole sentence, verbatim.
    text: str  # Without lead-ins or final punctuation, and with plain apostrophes.
    speaker: str | None
    is_change: bool
    is_standing: bool  # It says that it holds from here on.


def clauses_of(text: str, speaker: str | None, *, is_saved: bool) -> Iterator[Clause]:
    prose = _NOT_PROSE.sub("\n", text)
    speakers = _speakers(prose)
    if not (is_saved or speakers):
        prose = _own_words(prose)
    for line in prose.splitlines():
        if (label := _LABEL.match(line)) and label[1] in speakers:
            speaker, line = label[1], line[label.end() :]
        elif bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        for sentence in _SENTENCE_END.split(line.strip()):
            yield from _clauses(sentence, speaker)


def _own_words(turn: str) -> str:
    if handed_over := _HANDED_OVER.search(turn):
        turn = turn[: handed_over.start()].rpartition(". ")[0]
    return turn if len(turn) <= LONGEST_TYPED else ""


def _speakers(text: str) -> set[str]:
    """Who takes turns, if the text is a dialogue."""
    speakers = {name for name, turns in Counter(_LABEL.findall(text)).items() if turns > 1}
    return speakers if len(speakers) > 1 else set()


def _clauses(sentence: str, speaker: str | None) -> Iterator[Clause]:
    if len(sentence) > LONGEST_SENTENCE or "?" in sentence or _UNSURE.search(sentence):
        return
    for part in _NEW_CLAUSE.split(sentence.replace("\u2019", "'")):
        text = _LEAD_IN.sub("", part, count=1).rstrip(".! ")
        is_change, is_standing = (bool(each.search(part)) for each in (_CHANGE, STANDING))
        yield Clause(sentence, text, speaker, is_change, is_standing)
