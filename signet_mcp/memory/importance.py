"""Importance fades with a row's age unless it is pinned. It is computed on read, never stored."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from signet_store.catalog import Catalog

DEFAULT_IMPORTANCE = 0.8
HALF_LIFE_DAYS = 60


def current_importance(
    catalog: Catalog, rows: NDArray[np.intp], now: datetime
) -> NDArray[np.float64]:
    days = np.maximum(now.timestamp() - catalog.rows["occurred_at"][rows], 0) / 86400
    faded = catalog.rows["importance"][rows] * 0.5 ** (days / HALF_LIFE_DAYS)
    return np.where(catalog.rows["pinned"][rows], 1.0, faded)
