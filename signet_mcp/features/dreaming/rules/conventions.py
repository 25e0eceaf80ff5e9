"""Standing instructions ("always…", "never…", "from now on…") and naming conventions."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from signet_mcp.features.dreaming.rules.patterns import (
    NAME,
    REPLACED,
    STANDING,
    TOPIC,
    VERB,
    Clause,
    stands_alone,
)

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


_ASKING = (
    r"(?:(?:we|you)(?: should| must| will|'ll| need to)? |let's "
    r"|I(?: also| now)?(?: want| need| expect|(?:'d| would)(?: also)? like) you to )?"
    r"(?:(?:make sure|be sure|ensure|remember) (?:to|(?:that )?you) )?"
)
_FORCE = r"always |never |do(?:n't| not) (?:ever )?"
_RULE = re.compile(
    rf"{_ASKING}(?P<value>(?P<force>{_FORCE})?"
    rf"(?P<action>{VERB} .{{2,160}}?))(?:$|,? (?:because|since|so that|so)\b| \()",
    re.IGNORECASE,
)
# In an order, these point at whoever is given it, or back into the order itself.
_SELF_EXPLAINING = re.compile(r"\byour?\b|\beven (?:if|when) .*", re.IGNORECASE)
# "Follow a new naming convention" and "Always run:" announce a rule without stating one.
_ANNOUNCES = re.compile(
    r"\b(?:specific|particular|certain|new|update)\b.*"
    r"\b(?:convention|standard|style|format|guideline|rule|practice)s?\b|:$",
    re.IGNORECASE,
)
_IN_THIS_PROJECT = re.compile(r",? (?:in|for) this (?:project|repo|repository|codebase)$")
_MUST = re.compile(
    r"(?P<value>(?:all|every) .{3,60}? must .{3,120}"
    r"|[\w ]{3,40}? (?:must|should) (?:always|never) .{3,120})",
    re.IGNORECASE,
)
_CHOICE = re.compile(
    rf"(?:always )?use (?P<choice>{NAME})(?: (?:instead of|rather than) (?P<old>{NAME}))?"
    rf"(?: for (?P<topic>{TOPIC}))?(?:(?: instead of| rather than|, not) (?P<former>{NAME}))?",
    re.IGNORECASE,
)


class Convention(NamedTuple):
    claim: str
    value: str


def actions_replaced(value: str) -> set[str]:
    """ "Never X" replaces "always X", and "use A instead of B" replaces "use B"."""
    actions = {action_of(value)}
    if (choice := _CHOICE.fullmatch(value)) and (old := choice["old"] or choice["former"]):
        actions.add(action_of(f"use {old}"))
    return actions


def action_of(value: str) -> str:
    return _key(REPLACED.sub("", re.sub(f"^(?:{_FORCE})", "", value, flags=re.IGNORECASE)))


def rule_in(clause: Clause, *, is_saved: bool) -> Convention | None:
    """Keyed on its action or, for "use X for Y", on Y: nothing else can replace it."""
    text = _IN_THIS_PROJECT.sub("", STANDING.sub("", clause.text).strip(", "))
    if (must := _MUST.fullmatch(text)) and stands_alone(text):
        return Convention(_key(re.sub(r"\b(?:always|never|not) ", "", text)), must["value"])
    if not (rule := _RULE.match(text)) or not stands_alone(
        _SELF_EXPLAINING.sub("", rule["action"])
    ):
        return None
    if _ANNOUNCES.search(rule["action"]):
        return None
    force = (rule["force"] or "").lower()
    # A bare "don't" in a conversation is about the task at hand. Saved, it is meant to last.
    is_lasting = force.endswith(("always ", "ever ")) or (is_saved and force)
    is_choice = is_saved and rule["action"].lower().startswith(("use ", "prefer ", "avoid "))
    if not (is_lasting or is_choice or clause.is_standing):
        return None
    topic = choice["topic"] if (choice := _CHOICE.fullmatch(rule["value"])) else None
    # One tool serves a purpose, but a kind of code can be asked to have many things.
    if topic and not KIND.search(topic):
        return Convention(_key(topic), rule["value"])
    return Convention(action_of(rule["value"]), rule["value"])


def _key(action: str) -> str:
    return action.replace("`", "").lower().encode()[:200].decode(errors="ignore")
