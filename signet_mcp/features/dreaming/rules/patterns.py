"""Splitting a text into clauses, and the sentence shapes that give a fact."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from signet_mcp.language.clauses import own_words, prose_of

LONGEST_SENTENCE = 400
# A longer turn is mostly a pasted page or log, whose "I" and "always" are somebody else's.
LONGEST_TYPED = 2000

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
    prose = prose_of(text)
    speakers = _speakers(prose)
    if not (is_saved or speakers):
        prose = own_words(prose, LONGEST_TYPED)
    for line in prose.splitlines():
        if (label := _LABEL.match(line)) and label[1] in speakers:
            speaker, line = label[1], line[label.end() :]
        elif bullet := _BULLET.match(line):
            line = line[bullet.end() :]
        for sentence in _SENTENCE_END.split(line.strip()):
            yield from _clauses(sentence, speaker)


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


# A name such as `pnpm`, `billing-api`, `PostgreSQL 16` or `GitHub Actions`.
_TOKEN = r"`[^`]{1,60}`|[\w@][\w.+#/@:-]*"
NAME = rf"(?:{_TOKEN})(?: (?-i:[A-Z\d][\w.+#-]*)){{0,3}}"
PROPER = r"(?-i:[A-Z][\w&.-]+(?: (?:of |de )?[A-Z][\w&.-]+){0,3})"
PHRASE = r"[^,;:()]{2,80}?"
TOPIC = r"[\w./-]+(?: [\w./-]+){0,3}?"
ADVERBS = (
    r"(?:(?:now|also|still|currently|really|actually|definitely|absolutely|always|usually"
    r"|generally|much|strongly|just) )*"
)
# A reason or an aside may follow a statement, and is no part of it.
END = (
    r"(?: (?:now|instead|too|these days|from now on|going forward|everywhere|last \w+|yesterday"
    r"|in this (?:project|repo|repository|codebase)))?"
    r"(?:$|,? (?:because|since|so|but|which)\b| \(|, (?:not|as|it|and it)\b)"
)
# What is done in a project. A closed list keeps out "never give up" and "we decided to eat".
_VERBS = """
    add adopt annotate answer ask avoid branch build bump call catch change check commit create
    delete deploy deprecate disable document drop edit enable end follow force-push format
    hard-?code import include indent install keep lint log merge migrate mock modify name open pass
    pin prefer prefix print publish push put raise rebase release remove rename replace reply
    require respond return review rewrite run set ship sign skip sort split squash start store
    suffix support switch tag test touch update upgrade use validate wrap write
"""
VERB = f"(?:{'|'.join(_VERBS.split())})"
REPLACED = re.compile(r",? (?:instead of|rather than|not) \S+", re.IGNORECASE)

# Words that point at something outside their clause, which a later reader will not have.
_POINTING = re.compile(
    r"\b(?:it|its|it's|this|that|these|those|them|they|their|he|she|him|her|his|ones?|here|there"
    r"|you|your|yours|such|same|both|above|below|former|latter|something|anything|stuff|things?"
    r"|what|how|where|why|options?|ideas?|suggestions?|today|tonight|tomorrow|so far)\b",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"(?:an?|the|some|any|all|no|not|more|most|my|our|me|us|I|we|to|of|in|on|for|with|and|or|up"
    r"|only|also|now|again|each|every\w*|\w+one|\w+body|nothing|another|other|who|which|\d+)$",
    re.IGNORECASE,
)
_VERSION = re.compile(r"[ :@-]?v?\d[\d.x]*$")


def stands_alone(phrase: str) -> bool:
    return not (_POINTING.search(re.sub(r"`[^`]*`", "", phrase)) or _NO_NAME.match(phrase))


def bare(phrase: str) -> str:
    return re.sub(r"^(?:the|an?|our|my|all) ", "", phrase, flags=re.IGNORECASE).strip("` ")


def without_version(name: str) -> str:
    return _VERSION.sub("", name).casefold()


@dataclass(frozen=True)
class Pattern:
    """Groups: `value`, and perhaps `entity`, `topic` (the claim key, if given) and `old`."""

    shape: str
    aspect: str
    claim: str
    about: Literal["speaker", "project"]  # Where no entity is named.
    single: bool = False  # The key holds one value at a time.

    def match(self, text: str) -> re.Match[str] | None:
        return re.match(self.shape + END, text, re.IGNORECASE)


_I = rf"(?:I|(?:the )?user) {ADVERBS}"
_I_AM = rf"(?:I'm|I am|(?:the )?user is) {ADVERBS}"
_I_HAVE = rf"(?:I|I've|I have|(?:the )?user(?: has)?) (?:recently )?{ADVERBS}"
_MY = r"(?:my|(?:the )?user's) "
_WE = rf"(?:we|we've|we have|(?:the|our) team|(?:this|the|our) (?:project|repo|codebase)) {ADVERBS}"
# An identifier, a proper name, or a part of a system.
_PARTS = (
    "service|server|api|app|backend|frontend|database|db|worker|pipeline|site|cluster|gateway"
    "|client|library|package|module|job|queue|cache|dashboard|cli|environment|tests|suite|project"
)
_THING = (
    rf"(?:the |our )?(?P<entity>`[^`]+`|\w+(?:[-_./]\w+)+|(?:[\w-]+ ){{0,2}}(?:{_PARTS})"
    rf"|staging|production|{PROPER}) {ADVERBS}"
)
_SETTINGS = (
    "database|port|version|timeout|branch|region|url|domain|limit|owner|language|framework"
    "|manager|runner|linter|formatter|provider|host|codename|time ?zone|editor|shell|licen[sc]e"
)
_VALUE = rf"(?P<value>{NAME})"
_VALUES = rf"(?P<value>{NAME}(?:(?:,|,? and) {NAME}){{0,3}})"
_FOR = rf"(?: (?:for|as) (?P<topic>{TOPIC}))?"
_NOT = rf"(?:(?: instead of| rather than| over|, not) (?P<old>{NAME}))?"
_MOVED = r"(?:has |have )?(?:switched|migrated|moved|upgraded|changed)(?: over)?"
_FROM_TO = rf"from (?P<old>{NAME}) to {_VALUE}{_FOR}"
_CHOSE = r"(?:(?:decided|agreed) (?:to use|to go with|on)|chose|settled on|standardi[sz]ed on)"


def _profile(shape: str, claim: str, *, single: bool = True) -> Pattern:
    return Pattern(shape, "profile", claim, "speaker", single)


def _preference(shape: str, claim: str, *, single: bool = False) -> Pattern:
    return Pattern(shape, "preferences", claim, "speaker", single)


def _system(shape: str, claim: str, *, single: bool = False) -> Pattern:
    return Pattern(shape, "stack", claim, "project", single)


PATTERNS = [
    _profile(rf"{_MY}name is (?P<value>{PROPER})", "name"),
    _profile(rf"{_I}lives? in (?P<value>{PROPER})", "home"),
    _profile(rf"{_I_AM}(?:based|living) in (?P<value>{PROPER})", "home"),
    _profile(rf"{_I}works? (?:at|for) (?P<value>{PROPER})", "employer"),
    _profile(rf"{_I}works? as an? (?P<value>{TOPIC})(?: (?:at|in|for) .*)?", "occupation"),
    _profile(rf"{_I_AM}allergic to (?P<value>{PHRASE})", "allergic to", single=False),
    _profile(rf"{_MY}(?P<topic>{_SETTINGS}) is {ADVERBS}{_VALUE}", ""),
    _preference(
        rf"{_MY}(?P<topic>(?:favou?rite|preferred) {TOPIC}) is {ADVERBS}(?P<value>{PHRASE})",
        "",
        single=True,
    ),
    _preference(rf"{_I}prefers? {_VALUE}(?: (?:over|to) (?P<old>{NAME}))?{_FOR}", "prefers"),
    _preference(rf"{_I}prefers? (?P<value>{PHRASE})", "prefers"),
    _preference(
        rf"{_I}(?P<value>(?:dis|don't |doesn't )?likes?|loves?|hates?) (?P<topic>{NAME})",
        "",
        single=True,
    ),
    _preference(rf"{_I}uses? {_VALUE}{_NOT}{_FOR}", "uses"),
    _preference(rf"{_I_HAVE}switched {_FROM_TO}", "uses"),
    _system(rf"{_WE}(?:uses?|{_CHOSE}) {_VALUES}{_NOT}{_FOR}", "uses"),
    _system(rf"{_WE}(?:uses?|{_CHOSE}) {_VALUE}{_FOR}{_NOT}", "uses"),
    _system(rf"{_WE}{_MOVED} {_FROM_TO}", "uses"),
    _system(rf"{_WE}{_MOVED} {_THING}{_FROM_TO}", "uses"),
    _system(rf"{_WE}replaced (?P<old>{NAME}) with {_VALUE}{_FOR}", "uses"),
    _system(rf"{_WE}(?:switched|migrated|upgraded) to {_VALUE}{_FOR}", "uses"),
    _system(rf"{_WE}(?P<value>(?:no longer uses?|stopped using) (?P<old>{NAME})){_FOR}", "uses"),
    _system(rf"{_WE}deploy (?:to|on) {_VALUE}", "deploys to"),
    _system(rf"{_THING}{_MOVED} {_FROM_TO}", "uses"),
    _system(rf"{_THING}(?:runs|listens) on port (?P<value>\d+)", "port", single=True),
    _system(rf"{_THING}(?:uses|runs on|(?<=tests )(?:use|run on)) {_VALUES}{_NOT}{_FOR}", "uses"),
    _system(rf"{_THING}depends on {_VALUES}", "depends on"),
    _system(rf"{_THING}is {ADVERBS}written in {_VALUES}", "language", single=True),
    _system(
        rf"{_THING}(?:deploys|is {ADVERBS}(?:deployed|hosted)) (?:to|on) {_VALUE}", "deploys to"
    ),
    _system(
        rf"{_THING}is {ADVERBS}(?:owned|maintained) by (?P<value>{PHRASE})", "owner", single=True
    ),
    _system(
        rf"(?:the|our) (?P<topic>(?:[\w-]+ ){{0,2}}(?:{_SETTINGS})) is {ADVERBS}"
        r"(?P<value>`[^`]+`|(?=\S*(?-i:[A-Z\d]))\S+(?: (?-i:[A-Z\d])\S*| seconds| minutes)?)",
        "",
        single=True,
    ),
    Pattern(
        rf"(?:{_WE}(?:decided|agreed) (?=that |(?:not )?to (?:not )?{VERB} )(?:that )?|decision: )"
        r"(?P<value>[^;()]{8,160}?)",
        "decisions",
        "decided",
        "project",
    ),
]
