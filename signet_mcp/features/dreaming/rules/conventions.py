"""Standing instructions: "always…", "never…" and "from now on…"."""

import re
from typing import NamedTuple

from signet_mcp.dreaming.rules.clauses import STANDING, Clause
from signet_mcp.dreaming.rules.naming import KIND
from signet_mcp.dreaming.rules.phrases import NAME, REPLACED, TOPIC, VERB, stands_alone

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
