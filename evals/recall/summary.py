"""Means, intervals and the ablation table, from the records of a run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from evals.recall.benchmark import Json
from evals.recall.running import ABLATIONS

RESAMPLES = 2000


def summarise(records: list[Json]) -> Json:
    types = sorted({record["type"] for record in records})
    by_type = {kind: _figures(r["scores"] for r in records if r["type"] == kind) for kind in types}
    summary = {"all": _figures(record["scores"] for record in records), "by_type": by_type}
    if ablated := [record for record in records if "ablated" in record]:
        summary["ablations"] = {name: _ablation(ablated, name) for name in ABLATIONS}
    return summary


def shortfalls(summary: Json, floors: dict[str, float]) -> list[str]:
    return [
        f"{metric} is {summary['all'][metric]['mean']}, under its floor of {floor}"
        for metric, floor in floors.items()
        if summary["all"][metric]["mean"] < floor
    ]


def lines(summary: Json) -> Iterator[str]:
    for group, figures in {"all": summary["all"], **summary["by_type"]}.items():
        for metric, figure in figures.items():
            low, high = figure["interval"]
            yield (
                f"{group:28}{metric:16}{figure['mean']:.3f}  "
                f"95%: {low:.3f} to {high:.3f}  n={figure['n']}"
            )
    for name, means in summary.get("ablations", {}).items():
        yield f"{name:28}" + "  ".join(f"{metric} {mean:.3f}" for metric, mean in means.items())


def _ablation(records: list[Json], name: str) -> dict[str, float]:
    scores = (
        dict(zip(r["scores"], r["ablated"].get(name, r["scores"].values()), strict=False))
        for r in records
    )
    return {
        metric: round(float(np.mean(values)), 4)
        for metric, values in _by_metric(scores).items()
        if metric != "answer_correct"  # Answers are judged under the default weights only.
    }


def _figures(scores: Iterable[dict[str, float]]) -> Json:
    return {metric: _figure(values) for metric, values in _by_metric(scores).items()}


def _by_metric(scores: Iterable[dict[str, float]]) -> dict[str, list[float]]:
    values = defaultdict(list)
    for each in scores:
        for metric, score in each.items():
            values[metric].append(score)
    return values


def _figure(values: list[float]) -> Json:
    """With a 95% bootstrap interval over questions."""
    means = np.random.default_rng(0).choice(values, (RESAMPLES, len(values))).mean(axis=1)
    interval = np.percentile(means, [2.5, 97.5]).round(4).tolist()
    return {"mean": round(float(np.mean(values)), 4), "interval": interval, "n": len(values)}
