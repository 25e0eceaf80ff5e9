"""A share, with its 95% Wilson interval."""

from collections.abc import Iterable
from math import sqrt

from evals.recall.benchmark import Json

Z = 1.96


def share(outcomes: Iterable[bool]) -> Json:
    counted = list(outcomes)
    if not (n := len(counted)):
        return {"n": 0}
    mean, pull = sum(counted) / n, Z * Z / n
    middle, reach = mean + pull / 2, Z * sqrt((mean * (1 - mean) + pull / 4) / n)
    interval = [round((middle + side * reach) / (1 + pull), 3) for side in (-1, 1)]
    return {"count": sum(counted), "n": n, "share": round(mean, 3), "interval": interval}
