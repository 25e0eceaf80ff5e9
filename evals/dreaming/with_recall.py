"""A recall benchmark's questions, asked of each store before and after `signet dream`."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from evals.recall.__main__ import BENCHMARKS
from evals.recall.benchmark import Json
from evals.recall.embeddings import default_model
from evals.recall.product import fresh_product
from evals.recall.running import Selection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("benchmark", choices=BENCHMARKS)
    parser.add_argument("data", nargs="?", type=Path, default=Path(), help="the data's folder")
    parser.add_argument("--stores", type=int, help="only so many stores, drawn with seed 0")
    parser.add_argument("--cache", type=Path, help="a file that keeps embeddings between runs")


def measure(args: argparse.Namespace) -> Json:
    benchmark = BENCHMARKS[args.benchmark]
    firsts = [each.questions[0] for each in benchmark.load(args.data) if each.questions]
    wanted = set(Selection(sample=args.stores).of(firsts))
    scores: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    applied = 0
    with default_model(args.cache) as embedding:
        for haystack in benchmark.load(args.data):
            if not (haystack.questions and haystack.questions[0].id in wanted):
                continue
            with fresh_product(embedding) as product:
                product.fill(haystack.sessions, haystack.memories)
                before = [benchmark.ask(product, each).scores for each in haystack.questions]
                applied += json.loads(product.run("dream", "--json"))["applied"]
                after = [benchmark.ask(product, each).scores for each in haystack.questions]
            for old, new in zip(before, after, strict=True):
                for metric in old:
                    scores[metric].append((old[metric], new[metric]))
    figures = {metric: _compared(pairs) for metric, pairs in scores.items()}
    return {"stores": len(wanted), "operations_applied": applied, **figures}


def _compared(pairs: list[tuple[float, float]]) -> Json:
    return {
        "n": len(pairs),
        "before": round(fmean(old for old, _ in pairs), 4),
        "after": round(fmean(new for _, new in pairs), 4),
        "worse": sum(new < old for old, new in pairs),
        "better": sum(new > old for old, new in pairs),
    }
