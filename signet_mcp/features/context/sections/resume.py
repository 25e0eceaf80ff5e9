"""Where work on this project stopped: a handoff, and the end of the last session."""

import numpy as np

from signet_mcp.features.context.compose import (
    Offer,
    Recipient,
    Section,
    item_of,
    items_of,
    show_evidence,
)
from signet_mcp.features.context.sections.memories import HANDOFF_TYPE, memories
from signet_store.catalog import Mask

HANDOFF_LENGTH, HANDOFF_DAYS = 2400, 30
PROMPTS_SHOWN, PROMPT_LENGTH, REPLY_LENGTH = 4, 400, 700
# How far back a session's last reply is looked for, among its tool calls.
REPLY_SEARCH_ROWS = 40
# Shorter prompts ("yes", "go on") say nothing of the work.
TELLING_LENGTH = 16


def _handoff(recipient: Recipient) -> Offer:
    catalog = recipient.call.store.catalog
    rows = memories(recipient) & catalog.where("type", HANDOFF_TYPE) & ~catalog.rows.flag("pinned")
    rows &= catalog.rows["occurred_at"] > recipient.call.now.timestamp() - HANDOFF_DAYS * 86400
    return Offer(items_of(recipient, catalog.newest_first(rows)[:1], HANDOFF_LENGTH))


def _last_session(recipient: Recipient) -> Offer:
    store, session = recipient.call.store, _latest_session(recipient)
    typed = store.catalog.where("origin", "user")
    prompts = _telling(recipient, store.catalog.newest_first(session & typed).tolist())
    others = store.evidence.fetch(store.catalog.newest_first(session & ~typed)[:REPLY_SEARCH_ROWS])
    replies = [row for row in others if row.role == "assistant"][:1]
    turns = sorted([*store.evidence.fetch(prompts), *replies], key=lambda row: row.number)
    return Offer(
        [
            item_of(recipient, row, REPLY_LENGTH if row in replies else PROMPT_LENGTH)
            for row in turns
        ]
    )


def _latest_session(recipient: Recipient) -> Mask:
    """The turns of the last other session here in which the user typed something."""
    catalog = recipient.call.store.catalog
    turns = recipient.rows & catalog.where("kind", "turn") & ~catalog.where("project", None)
    turns &= catalog.where("agent", recipient.viewer.agent) & ~recipient.said_here
    latest = catalog.newest_first(turns & catalog.where("origin", "user"))[:1]
    return turns & np.isin(catalog.rows["session"], catalog.rows["session"][latest])


def _telling(recipient: Recipient, prompts: list[int]) -> list[int]:
    """The first prompt, which usually sets the task, and the last few. They come newest first."""
    catalog = recipient.call.store.catalog
    stops = catalog.passages["stop"]
    telling = [row for row in prompts if stops[catalog.passages_of(row)].max() >= TELLING_LENGTH]
    chosen = telling or prompts
    return list(dict.fromkeys([*chosen[: PROMPTS_SHOWN - 1], *chosen[-1:]]))


HANDOFF = Section("handoff", _handoff, show_evidence, share=0.3)
LAST_SESSION = Section("last_session", _last_session, show_evidence, share=0.3)
