"""The sections of rules: at the start, with the prompt that they bear on, and at a tool call."""

from collections.abc import Iterable
from datetime import UTC, datetime

from signet_mcp.features.context.compose import Item, Offer, Recipient, Ref, Section
from signet_mcp.features.rules import triggers
from signet_mcp.features.rules.rulebook import Rule
from signet_mcp.language.english import ROUTINE_WORK, SMALL_TALK
from signet_mcp.language.terms import query_terms
from signet_mcp.safety.framing import STANDING
from signet_mcp.templates import render
from signet_mcp.text import one_line

LENGTH = 420
MOST_WITH_PROMPT = 3
_COMMONPLACE = frozenset(query_terms(f"{SMALL_TALK} {ROUTINE_WORK} always never repo project"))


def line_of(rule: Rule) -> str:
    """The user's words are the authority. A rewording is shown only beside them."""
    labels = [rule.id, f"{datetime.fromtimestamp(rule.time, UTC):%Y-%m-%d}"]
    labels += ["every project"] * (rule.project is None) + ["enforced"] * rule.enforced
    labels += [f"after {one_line(triggers.shown(each), 80)}" for each in rule.corrected[:1]]
    labels += [render("context/missing", names=", ".join(rule.missing))] * bool(rule.missing)
    text, quote = one_line(rule.text, LENGTH), one_line(rule.quote, LENGTH)
    if rule.is_users:
        text = (
            f'"{quote}"' if text.casefold() in quote.casefold() else f'{text} They said: "{quote}"'
        )
    return f"- [{', '.join(labels).replace(']', ')')}] {text}"


def _items(rules: Iterable[Rule]) -> Offer:
    return Offer([Item(Ref(rule.id), line_of(rule)) for rule in rules])


def _users(recipient: Recipient) -> Offer:
    return _items(rule for rule in recipient.rulebook.with_status("active") if rule.is_users)


def _agents(recipient: Recipient) -> Offer:
    return _items(rule for rule in recipient.rulebook.with_status("active") if not rule.is_users)


def _bearing(recipient: Recipient, *, is_users: bool) -> Offer:
    """Those that the start had no room for, or that were learned since."""
    if recipient.call.runtime.settings.context.prompt_recall == "off":
        return Offer()
    asked = set(query_terms(recipient.prompt, or_stop_words=False))
    found = {match.row for match in recipient.matches}
    scores = {
        rule: len(shared - _COMMONPLACE) + len(shared & _COMMONPLACE) / 2 + bool(rule.rows & found)
        for rule in recipient.rulebook.with_status("active")
        if rule.is_users == is_users and rule.id not in recipient.given
        if not all(recipient.said_here[row] for row in rule.rows)
        for shared in [asked & rule.terms]
    }
    best = sorted(scores, key=lambda rule: -scores[rule])[:MOST_WITH_PROMPT]
    return _items(rule for rule in best if scores[rule] >= max(1, scores[best[0]] / 2))


def show_rule(recipient: Recipient, ref: Ref) -> str | None:
    rule = recipient.rulebook.find(ref.id.rpartition(":")[2])
    return line_of(rule) if rule else None


RULES = Section("rules", _users, show_rule, share=0.45, most=4000, frame=STANDING)
SAVED_RULES = Section("saved_rules", _agents, show_rule, share=0.2, most=2000)
RULES_FOR_PROMPT = Section(
    "prompt_rules",
    lambda recipient: _bearing(recipient, is_users=True),
    show_rule,
    share=0.2,
    headed=False,
    frame=STANDING,
)
SAVED_RULES_FOR_PROMPT = Section(
    "prompt_saved_rules", lambda recipient: _bearing(recipient, is_users=False), show_rule
)
NUDGE = Section(
    "nudge",
    lambda recipient: Offer([Item(Ref("nudge"), "")] * recipient.is_correction),
    lambda recipient, ref: "",
    headed=False,
    frame="nudge",
)


# At a tool call, where `tool_calls.py` chooses the items.
PAUSED, BLOCKED, REMINDED = (
    Section(name, lambda _: Offer(), show_rule, headed=False, frame=STANDING)
    for name in ("paused", "blocked", "reminded")
)
ONCE_SAID = Section("once_said", lambda _: Offer(), show_rule)
