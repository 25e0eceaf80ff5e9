"""The memories that bear on a prompt, less those that its session has had or said."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from signet_mcp.context.left_off import said_here
from signet_mcp.context.lines import item_of, show_evidence
from signet_mcp.context.section import Item, Offer, Scene, Section
from signet_mcp.indexing.model import DISABLED, PENDING
from signet_mcp.memory.intake import content_hash
from signet_mcp.recall.relevance import relevant_hits

MOST_MEMORIES, LENGTH = 5, 600


def with_hits(scene: Scene, prompt: str, given: Collection[int]) -> tuple[Scene, list[str]]:
    """Search, which is too slow for the store's lock. Also returns what was degraded."""
    with scene.call.store.lock:
        known = _already_known(scene, prompt, given)
    # A few more, since several may say the same thing.
    found = relevant_hits(scene.call, prompt, MOST_MEMORIES + 3, known)
    degraded = [code for code in found.degraded if code not in (DISABLED, PENDING)]
    return replace(scene, hits=found.hits), degraded


def _already_known(scene: Scene, prompt: str, given: Collection[int]) -> list[int]:
    catalog = scene.call.store.catalog
    hashes, had = catalog.rows["content_hash"], said_here(scene)
    had[list(given)] = True
    # The same question, asked in an earlier session, is the best match and no help.
    is_echo = (hashes == content_hash(prompt)) & catalog.where("kind", "turn")
    rows: list[int] = np.flatnonzero(np.isin(hashes, hashes[had]) | is_echo).tolist()
    return rows


def _gather(scene: Scene) -> Offer:
    store = scene.call.store
    items: dict[int, Item] = {}
    for hit in scene.hits:
        row = store.evidence.find(hit.id)
        if row and scene.rows[row.number] and row.content_hash not in items:
            start = max(row.content.find(hit.content.strip("…")[:80]), 0)
            items[row.content_hash] = item_of(store, row, LENGTH, start)
        if len(items) == MOST_MEMORIES:
            break
    return Offer(list(items.values()))


RELEVANT = Section("relevant", _gather, show_evidence, share=0.4)
