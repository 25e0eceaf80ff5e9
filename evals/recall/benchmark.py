"""What a benchmark is: haystacks to store, questions to ask of each, and a way to score them."""

import gzip
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evals.recall.product import Product

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    id: str
    type: str
    text: str
    gold: Sequence[str]
    outdated: Sequence[str] = ()
    now: str | None = None
    answer: str | None = None


@dataclass(frozen=True)
class Haystack:
    """What one fresh workspace holds. No label reaches it."""

    sessions: list[Json]  # In the neutral transcript format.
    questions: list[Question]
    memories: dict[str, Json] = field(default_factory=dict)  # Label: `memory_store` arguments.


@dataclass(frozen=True)
class Outcome:
    ranks: list[int | None]  # Of each gold item, then of each outdated one, counted from 1.
    scores: dict[str, float]


@dataclass(frozen=True)
class Benchmark:
    name: str
    load: Callable[[Path], Iterator[Haystack]]
    ask: Callable[[Product, Question], Outcome]
    floors: dict[str, float]  # A whole run that scores less fails.


def ranks_of(wanted: Sequence[str], found: Sequence[str]) -> list[int | None]:
    return [found.index(each) + 1 if each in found else None for each in wanted]


def within(rank: int | None, top: int) -> bool:
    return rank is not None and rank <= top


def find_files(folder: Path, *patterns: str) -> list[Path]:
    """The files of the first pattern that has any."""
    for pattern in patterns:
        if found := sorted(folder.glob(pattern)):
            return found
    raise SystemExit(
        f"{folder} holds no {' or '.join(patterns)}. docs/benchmarks.md says where to get it."
    )


def read_records(path: Path) -> Iterator[Json]:
    """From a JSON list, a JSON object or JSON Lines, gzipped or not."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
        if ".jsonl" in path.suffixes:
            yield from (json.loads(line) for line in file if line.strip())
        else:
            content = json.load(file)
            yield from content if isinstance(content, list) else [content]
