"""The exchanges around a turn of an earlier session: each prompt, and its closing reply."""

from typing import NamedTuple

import numpy as np

from signet_mcp.core.visibility import deliverable_text
from signet_mcp.features.recall.corpus import ASIDE_IMPORTANCE
from signet_store.catalog import Mask
from signet_store.records import Evidence
from signet_store.store import Store

EXCHANGES_BEFORE, EXCHANGES_AFTER = 4, 12
# The last turns before a prompt, among which the closing reply is: a harness adds rows of its own.
CLOSING_TURNS = 3


class Exchange(NamedTuple):
    prompt: Evidence | None
    reply: Evidence | None
    is_match: bool  # Whether it holds the turn that was asked about.

    @property
    def turns(self) -> list[Evidence]:
        return [turn for turn in (self.prompt, self.reply) if turn]


def exchanges_around(store: Store, row: int, visible: Mask) -> list[Exchange]:
    """In order. Hold the store's lock."""
    catalog, columns = store.catalog, store.catalog.rows
    spoken = visible & catalog.where("kind", "turn") & (columns["importance"] >= ASIDE_IMPORTANCE)
    rows = np.flatnonzero(spoken & (columns["session"] == columns["session"][row]))
    rows = rows[np.argsort(columns["occurred_at"][rows], kind="stable")]
    is_typed = catalog.where("origin", "user")
    groups = [each.tolist() for each in np.split(rows, np.flatnonzero(is_typed[rows])) if len(each)]
    at = next(n for n, group in enumerate(groups) if row in group)
    groups = groups[max(at - EXCHANGES_BEFORE, 0) : at + EXCHANGES_AFTER + 1]
    ends = [list(dict.fromkeys([group[0], *group[-CLOSING_TURNS:]])) for group in groups]
    turns = {turn.number: turn for turn in store.evidence.fetch(n for end in ends for n in end)}
    return [
        _exchange(store, [turns[n] for n in end], row in group)
        for end, group in zip(ends, groups, strict=True)
    ]


def is_whole(store: Store, turn: Evidence) -> bool:
    """Whether nothing in it is withheld, so that any of its sentences may be quoted."""
    return deliverable_text(store, turn) == turn.content


def _exchange(store: Store, turns: list[Evidence], is_match: bool) -> Exchange:
    replies = [turn for turn in turns if turn.role == "assistant"]
    prompt = turns[0] if turns[0].origin == "user" and is_whole(store, turns[0]) else None
    reply = replies[-1] if replies and is_whole(store, replies[-1]) else None
    return Exchange(prompt, reply, is_match)
