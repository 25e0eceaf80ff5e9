"""The path that every search takes: read the query, embed it, gather, score and fuse."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

import numpy as np

from signet_mcp.indexing.keywords import Keywords
from signet_mcp.knowledge.keeper import graph_of
from signet_mcp.memory.filters import Filters
from signet_mcp.operation import Call
from signet_mcp.recall.arms import score_candidates
from signet_mcp.recall.corpus import Corpus
from signet_mcp.recall.fusion import Fusion
from signet_mcp.recall.meaning import meaning_of
from signet_mcp.recall.query import Query, names_in, read_query
from signet_store.catalog import Mask

# A model loads in well under this; past it, keywords answer alone.
MODEL_PATIENCE_SECONDS = 1.0


@contextmanager
def ranking(
    call: Call,
    text: str,
    filters: Filters,
    now: datetime | None,
    limit: int,
    patience_seconds: float = MODEL_PATIENCE_SECONDS,
) -> Iterator[tuple[Fusion, list[str]]]:
    """Yield the fused arms and what is degraded, holding the store's lock meanwhile."""
    # "Yesterday" is the user's, and the leader runs on their machine.
    query = read_query(text, now or call.now.astimezone(), _speakers(call, text, filters))
    meaning = meaning_of(call.runtime, query.as_spoken, patience_seconds)
    with call.store.lock:
        index = call.runtime.shared(Keywords).current()
        corpus = Corpus(call.store.catalog, index, _current_rows(call, filters, query))
        scored = score_candidates(corpus, query, meaning, graph_of(call.runtime), limit)
        degraded = [*meaning.degraded(corpus.visible), *filters.degraded(call)]
        yield Fusion(scored, query, meaning, call.runtime.settings.ranking), degraded


def _speakers(call: Call, text: str, filters: Filters) -> list[str]:
    with call.store.lock:
        catalog = call.store.catalog
        if not (names := names_in(text, catalog.labels["speaker"].names)):
            return []
        rows = filters.rows(call)
        return [name for name in names if (rows & catalog.where("speaker", name)).any()]


def _current_rows(call: Call, filters: Filters, query: Query) -> Mask:
    """A fact that has expired is found only by a search that looks back to when it held."""
    earliest = min(filter(None, (query.now, filters.since, filters.until)))
    expired = call.store.catalog.rows["valid_until"] < earliest.timestamp()
    return filters.rows(call) & np.logical_not(expired)
