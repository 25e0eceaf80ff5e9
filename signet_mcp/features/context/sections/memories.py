"""The sections of saved memories: pinned, this project's, and those of every project."""

import numpy as np

from signet_mcp.core.summary import current_importance
from signet_mcp.features.context.compose import (
    Item,
    Offer,
    Recipient,
    Ref,
    Section,
    items_of,
    show_evidence,
)
from signet_mcp.features.knowledge.log import RULE
from signet_mcp.features.memory.save import HANDOFF_TYPE
from signet_mcp.features.team.link import UNREACHABLE
from signet_mcp.safety.framing import STANDING
from signet_mcp.templates import render
from signet_store.catalog import Mask

PINNED_LENGTH, USUAL_LENGTH = 1000, 400
# No line is shorter, which bounds how many rows are worth reading.
SHORTEST_LINE = 48
# These lead whatever their importance, since they are what was last worked on.
NEWEST = 3


def memories(recipient: Recipient) -> Mask:
    return recipient.rows & recipient.call.store.catalog.where("kind", "memory")


def _pinned(recipient: Recipient) -> Offer:
    offer = _best(recipient, memories(recipient) & _is_pinned(recipient), PINNED_LENGTH)
    return offer._replace(items=[Item(i.ref, _credited(recipient, *i)) for i in offer.items])


def _is_pinned(recipient: Recipient) -> Mask:
    """A colleague's pin is no instruction of the user's."""
    return recipient.call.store.catalog.rows.flag("pinned") & ~recipient.colleagues_rows


def _is_colleagues_rule(recipient: Recipient) -> Mask:
    return recipient.colleagues_rows & recipient.call.store.catalog.where("type", RULE)


def _colleagues_rules(recipient: Recipient) -> Offer:
    """They are no part of the rulebook, so none can pause or deny a call."""
    if not recipient.viewer.colleagues:
        return Offer()
    return _best(recipient, memories(recipient) & _is_colleagues_rule(recipient), USUAL_LENGTH)


def _team_away(recipient: Recipient) -> Offer:
    """Once in a session."""
    is_news = UNREACHABLE in recipient.call.runtime.troubles and UNREACHABLE not in recipient.given
    return Offer([Item(Ref(UNREACHABLE), render("context/team_away"))] * is_news)


def _show_pinned(recipient: Recipient, ref: Ref) -> str | None:
    return (line := show_evidence(recipient, ref)) and _credited(recipient, ref, line)


def _credited(recipient: Recipient, ref: Ref, line: str) -> str:
    """Pins are framed as the user's instructions, so one that an agent wrote says so."""
    store = recipient.call.store
    origin = store.catalog.label("origin", store.evidence.numbers_of([ref.id])[ref.id])
    return line if origin == "person" else line.replace("]", ", saved by an agent]", 1)


def _of_project(recipient: Recipient) -> Offer:
    return _best(recipient, _unpinned(recipient) & ~_is_global(recipient), USUAL_LENGTH)


def _of_every_project(recipient: Recipient) -> Offer:
    return _best(recipient, _unpinned(recipient) & _is_global(recipient), USUAL_LENGTH)


def _is_global(recipient: Recipient) -> Mask:
    return recipient.call.store.catalog.where("project", None)


def _unpinned(recipient: Recipient) -> Mask:
    is_handoff = recipient.call.store.catalog.where("type", HANDOFF_TYPE)
    elsewhere = _is_pinned(recipient) | _is_colleagues_rule(recipient)
    return memories(recipient) & ~(elsewhere | (is_handoff & ~recipient.colleagues_rows))


def _best(recipient: Recipient, rows: Mask, length: int) -> Offer:
    """The newest few, then the rest by importance, which fades with age."""
    store = recipient.call.store
    newest, rest = np.split(store.catalog.newest_first(rows), [NEWEST])
    worth = current_importance(store.catalog, rest, recipient.call.now)
    worth *= 1 + store.catalog.rows["feedback"][rest] / 2
    ranked = np.concatenate([newest, rest[np.argsort(-worth, kind="stable")]])
    # Those that name code which is gone come last.
    ranked = ranked[np.argsort(np.isin(ranked, list(store.catalog.missing)), kind="stable")]
    items = items_of(recipient, ranked[: recipient.cap // SHORTEST_LINE + 1], length)
    return Offer(items, more=len(ranked) - len(items))


PINNED = Section("pinned", _pinned, _show_pinned, share=0.3, frame=STANDING)
COLLEAGUES_RULES = Section(
    "colleagues_rules", _colleagues_rules, show_evidence, share=0.2, most=2500, frame="colleagues"
)
TEAM_AWAY = Section(
    "team_away", _team_away, lambda *_: render("context/team_away"), share=0.15, headed=False
)
PROJECT = Section("project", _of_project, show_evidence, share=0.2, most=2000)
GLOBAL = Section("global", _of_every_project, show_evidence, share=0.2, most=1200)
