"""The sentence shapes that the rules know. Each must match from the start of a clause."""

import re
from dataclasses import dataclass
from typing import Literal

from signet_mcp.dreaming.rules.phrases import ADVERBS, END, NAME, PHRASE, PROPER, TOPIC, VERB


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
