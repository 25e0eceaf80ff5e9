"""Naming conventions. A kind of name has one prefix, one suffix and one case at a time."""

import re
from collections.abc import Iterator

from signet_mcp.dreaming.rules.clauses import Clause
from signet_mcp.dreaming.rules.phrases import REPLACED, VERB

KIND = re.compile(
    r"\b((?:(?:private|public|local|global|test|helper|boolean|environment|async|feature) )?"
    r"(?:function |method |class )?(?:function|method|class|variable|constant|attribute|argument"
    r"|parameter|field|module|package|file|folder|branch|table|column|component|interface|type"
    r"|test|endpoint|enum))(?:e?s\b| names?\b| variables?\b)",
    re.IGNORECASE,
)
_FORM = re.compile(
    r"(?<!\w)['\"`\u2018“](?P<affix>[\w/.$@-]{1,24}?)[.,]?['\"`\u2019”](?!\w)"
    r"(?: (?:as an? )?(?P<side>prefix|suffix)\b)?"
    r"|\b(?P<case>(?:(?:screaming|upper)[_ -])?"
    r"(?:snake|camel|pascal|kebab|upper|lower)[_ -]?case)\b",
    re.IGNORECASE,
)
_SIDE = re.compile(
    r"\b(?:(?P<prefix>(?:start|begin)(?:s|n?ing)?\b(?=.* with\b)|prefix\w*)"
    r"|(?P<suffix>end(?:s|ing)?\b(?=.* (?:with|in)\b)|suffix\w*))",
    re.IGNORECASE,
)
# What may stand between two rules that share a verb: "… with `a_` and your tests with `b_`".
_LIKEWISE = re.compile(rf",? and (?:all |your |the )*{KIND.pattern} with ", re.IGNORECASE)
_PRESCRIBES = re.compile(
    rf"(?:^|, ){VERB} |\b(?:always|should|must|convention|make sure|ensure|please|prefer"
    r"|(?:want|like|need) you to|we(?:'ll)? use)\b",
    re.IGNORECASE,
)
_RETRACTS = re.compile(
    r"\b(?:not|never|no longer|stop|previously|earlier|was|were|had|been)\b|n't\b", re.IGNORECASE
)


def namings_in(clause: Clause) -> dict[str, str]:
    """By claim key. Where a sentence gives a key two values, the second is an example."""
    text = REPLACED.sub("", clause.text)
    if _RETRACTS.search(text) or not (clause.is_standing or _PRESCRIBES.search(text)):
        return {}
    return dict(reversed(list(_read(text))))


def _read(text: str) -> Iterator[tuple[str, str]]:
    """Each form belongs to the kind of name, and the end of it, that were mentioned before it."""
    kind: str | None = None
    side: str | None = None
    start = 0
    for form in _FORM.finditer(text):
        lead, start = text[start : form.start()], form.end()
        kinds = KIND.findall(lead) or ([kind] if kind else KIND.findall(text[start:]))
        sides = [each.lastgroup for each in _SIDE.finditer(lead)]
        carried = side if _LIKEWISE.fullmatch(lead) else None
        kind, side = kinds[0] if kinds else None, form["side"] or (sides[-1] if sides else carried)
        if kind and form["case"] and not side:
            yield f"{kind.lower()} name case", form["case"]
        elif kind and form["affix"] and side:
            yield f"{kind} name {side}".lower(), form["affix"]
