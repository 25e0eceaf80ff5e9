"""The rules' precision and recall on the benchmarks' user turns, against model-made labels.

Turns whose SHA-256 starts with an even byte are for tuning. This reads only the others.
A claim is right if its sentence asserts it, it makes sense alone, and it may matter in a later
session. A turn is worth a claim if it states a lasting preference, convention, decision, or fact
about its speaker. An item without a label is printed, and fails the run.
"""

import argparse
import hashlib
import json
import random
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

from evals.dreaming.shares import share
from evals.recall.benchmark import Benchmark, Json
from evals.recall.locomo import LOCOMO
from evals.recall.longmemeval import LONGMEMEVAL
from evals.recall.memorycode import MEMORYCODE
from signet_mcp.features.dreaming.dreamer import Excerpt, GraphAccess, Window
from signet_mcp.features.dreaming.rules.dreamer import RulesDreamer
from signet_mcp.features.knowledge.log import Words

LABELS = Path(__file__).with_name("labels.json")
CLAIMS_SAMPLED, TURNS_SAMPLED, SEED = 60, 40, 1


class _EmptyGraph:
    def related(self, text: str) -> list[Words]:
        return []


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder of the data sets' files")


def measure(args: argparse.Namespace) -> Json:
    labels, figures, unlabelled = json.loads(LABELS.read_text()), {}, {}
    for benchmark in (LOCOMO, LONGMEMEVAL, MEMORYCODE):
        turns = _held_out(benchmark, args.data)
        found = {turn.id: _claims(turn) for turn in turns}
        claims = _sample({k: v for each in found.values() for k, v in each.items()}, CLAIMS_SAMPLED)
        # MemoryCode has labels of its own, which the `conventions` measure uses.
        asked = 0 if benchmark is MEMORYCODE else TURNS_SAMPLED
        texts = _sample({turn.id: turn.text for turn in turns}, asked)
        unlabelled |= {key: text for key, text in (claims | texts).items() if key not in labels}
        figures[benchmark.name] = {
            "turns": len(turns),
            "claims": sum(map(len, found.values())),
            "precision": share(labels[key] for key in claims if key in labels),
            "recall": share(bool(found[key]) for key in texts if labels.get(key)),
            "right_of_sample": [labels.get(key) for key in claims],
        }
    for key, text in unlabelled.items():
        print(key, " ".join(text.split())[:600], file=sys.stderr)
    if unlabelled:
        raise SystemExit(f"{len(unlabelled)} items have no label. Add them to {LABELS}.")
    pooled = [right for each in figures.values() for right in each.pop("right_of_sample")]
    return figures | {"all": {"precision": share(pooled)}}


def _held_out(benchmark: Benchmark, folder: Path) -> list[Excerpt]:
    now = datetime.now(UTC)
    typed = {
        message["content"]: message.get("name")
        for haystack in benchmark.load(folder)
        for session in haystack.sessions
        for message in session["messages"]
        if message["role"] == "user"
    }
    return [
        Excerpt(_digest(text), "turn", "user", now, text, speaker)
        for text, speaker in typed.items()
        if int(_digest(text)[:2], 16) % 2
    ]


def _claims(turn: Excerpt) -> dict[str, str]:
    """By a digest of the turn and the claim."""
    claims = {}
    for each in RulesDreamer().dream(Window("project", [turn]), cast(GraphAccess, _EmptyGraph())):
        said = each.payload
        claim = f"{said.entity} / {said.aspect} / {said.claim}: {said.value}"
        claims.setdefault(_digest(turn.id + claim), f"{claim} <- {each.evidence[0].quote}")
    return claims


def _sample(items: dict[str, str], size: int) -> dict[str, str]:
    return {
        key: items[key] for key in random.Random(SEED).sample(sorted(items), min(size, len(items)))
    }


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]
