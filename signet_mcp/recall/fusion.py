"""The one step that turns the arms' scores into a ranking."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from signet_mcp.memory.importance import current_importance
from signet_mcp.recall.arms import Scores
from signet_store.catalog import Catalog

KEYWORD_WEIGHT, VECTOR_WEIGHT = 0.4, 0.6
IMPORTANCE_WEIGHT, FEEDBACK_WEIGHT = 0.05, 0.2
NOT_YET_VALID_FACTOR = 0.7
# With no word in common, a passage this far from the query is noise.
MINIMUM_COSINE = 0.27


@dataclass(frozen=True)
class Ranked:
    row: int
    start: int  # Of the passage that matched.
    score: float


def fuse(
    catalog: Catalog, keywords: Scores, cosines: Scores, now: datetime, limit: int
) -> list[Ranked]:
    passages = np.flatnonzero((keywords > 0) | (cosines >= MINIMUM_COSINE))
    rows = catalog.passages["evidence"][passages]
    match = KEYWORD_WEIGHT * keywords[passages] / max(float(keywords.max(initial=0)), 1e-9)
    match += VECTOR_WEIGHT * np.maximum(cosines[passages], 0)
    standing = 1 + IMPORTANCE_WEIGHT * current_importance(catalog, rows, now)
    standing += FEEDBACK_WEIGHT * catalog.rows["feedback"][rows]
    standing[catalog.rows["valid_from"][rows] > now.timestamp()] *= NOT_YET_VALID_FACTOR
    scores = match * standing / (1 + IMPORTANCE_WEIGHT + FEEDBACK_WEIGHT)
    starts = np.where(catalog.passages["hint"][passages], 0, catalog.passages["start"][passages])
    best: dict[int, Ranked] = {}
    for at in np.lexsort((-rows, -scores)):
        best.setdefault(int(rows[at]), Ranked(int(rows[at]), int(starts[at]), float(scores[at])))
        if len(best) == limit:
            break
    return list(best.values())
