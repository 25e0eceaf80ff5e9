"""What is worth putting before a model unasked. Most prompts deserve silence."""

from collections.abc import Collection

import numpy as np

from signet_mcp.language.terms import query_terms
from signet_mcp.memory.filters import Filters
from signet_mcp.operation import Call
from signet_mcp.recall.arms import Scored
from signet_mcp.recall.corpus import Scores
from signet_mcp.recall.fusion import Match
from signet_mcp.recall.query import COMMONPLACE_TERMS, SMALL_TALK_TERMS
from signet_mcp.recall.ranking import ranking
from signet_store.catalog import Mask

# Relevance is likeness in meaning, plus this much for holding all of the prompt's words.
WORDS_WORTH = 0.4
NOTE_FLOOR = 0.46
# The more chatter there is, the closer some of it comes to any prompt by chance.
TURN_FLOOR, RISE_PER_TENFOLD = 0.48, 0.04
SHORTEST_TURN_TERMS = 6
# With no vector, words alone must make the case.
UNKNOWN_LIKENESS = 0.3
PATIENCE_SECONDS = 0.3  # For a model that is loading: the user is waiting too.


def relevant_matches(
    call: Call, prompt: str, limit: int, skip: Collection[int]
) -> tuple[list[Match], list[str]]:
    """The best rows that clear the floor, but for those in `skip`, and what was degraded."""
    subject = set(query_terms(prompt, or_stop_words=False)) - SMALL_TALK_TERMS
    if not subject:
        return [], []
    everything = Filters.model_validate({})
    with ranking(call, prompt, everything, None, limit, PATIENCE_SECONDS) as (fusion, degraded):
        scored = fusion.scored
        wanted = _relevant(scored, subject) & ~np.isin(scored.pool.rows, list(skip))
        return [each.best for each in fusion.rows(limit, wanted)], degraded


def _relevant(scored: Scored, subject: set[str]) -> Mask:
    """A note on running tests helps "run the tests". An old turn that said the same does not."""
    pool, relevance = scored.pool, _relevance(scored)
    telling = subject.intersection(scored.terms) - COMMONPLACE_TERMS
    substantial = pool.corpus.index.lengths[pool.passages] >= SHORTEST_TURN_TERMS
    substantial &= ~pool.corpus.asides(pool.passages)
    turn_floor = TURN_FLOOR + RISE_PER_TENFOLD * np.log10(max(pool.corpus.size, 1))
    good_turn = (relevance >= turn_floor) & substantial & pool.holding(*telling)
    holds = (scored.arms["validity"] == 0) & (scored.arms["feedback"] >= 0)
    good = np.where(pool.where("kind", "memory"), relevance >= NOTE_FLOOR, good_turn)
    return np.where(holds, good, False)


def _relevance(scored: Scored) -> Scores:
    likeness = np.nan_to_num(scored.likeness, nan=UNKNOWN_LIKENESS)
    return likeness + WORDS_WORTH * np.minimum(scored.word_share, 1)
