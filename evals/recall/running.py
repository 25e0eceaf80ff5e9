"""Ask a benchmark's questions, each haystack in a fresh workspace, and keep a record of each."""

import json
import random
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from evals.recall.answering import Answerer
from evals.recall.benchmark import Benchmark, Haystack, Json, Question
from evals.recall.product import Product, fresh_product
from signet_mcp.settings import Weights

MEANING = ("meaning", "nearby_meaning", "session_meaning")
ARMS = tuple(Weights.model_fields)
# Each names the weights that it sets to zero.
ABLATIONS = {
    "keywords alone": [arm for arm in ARMS if arm != "words"],
    "vectors alone": [arm for arm in ARMS if arm != "meaning"],
    "keywords and vectors alone": [arm for arm in ARMS if arm not in ("words", "meaning")],
    "no meaning arms": MEANING,
    **{f"no {arm}": [arm] for arm in ARMS if arm not in ("feedback", "validity")},
}


@dataclass(frozen=True)
class Selection:
    types: Sequence[str] = ()
    ids: Sequence[str] = ()
    sample: int | None = None
    seed: int = 0
    limit: int | None = None

    @property
    def is_whole(self) -> bool:
        return not (self.types or self.ids or self.sample or self.limit)

    def of(self, questions: list[Question]) -> list[str]:
        ids = [
            question.id
            for question in questions
            if question.type in (self.types or [question.type])
            and question.id in (self.ids or [question.id])
        ]
        if self.sample:
            drawn = set(random.Random(self.seed).sample(ids, min(self.sample, len(ids))))
            ids = [id for id in ids if id in drawn]
        return ids[: self.limit]


@dataclass(frozen=True)
class Run:
    benchmark: Benchmark
    folder: Path
    embedding: Json
    ablate: bool = False
    answerer: Answerer | None = None
    jobs: int = 1

    def records(self, wanted: Sequence[str], path: Path, *, resume: bool = False) -> list[Json]:
        """The file is written as the run goes, so an interrupted one can be resumed."""
        done = {record["id"]: record for record in _read(path)} if resume else {}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", buffering=1) as file:
            file.writelines(map(_line, done.values()))
            for record in self._ask_all(set(wanted) - done.keys()):
                done[record["id"]] = record
                file.write(_line(record))
        return [done[id] for id in wanted]

    def _ask_all(self, wanted: set[str]) -> Iterator[Json]:
        haystacks = (
            replace(haystack, questions=questions)
            for haystack in self.benchmark.load(self.folder)
            if (questions := [question for question in haystack.questions if question.id in wanted])
        )
        left, workers = len(wanted), ThreadPoolExecutor(self.jobs)
        try:
            for records in workers.map(self._ask, haystacks):
                left -= len(records)
                print(f"Asked {len(records)}, {left} to go", file=sys.stderr)
                yield from records
        finally:
            workers.shutdown(cancel_futures=True)

    def _ask(self, haystack: Haystack) -> list[Json]:
        with fresh_product(self.embedding) as product:
            product.fill(haystack.sessions, haystack.memories)
            return [self._record(product, question) for question in haystack.questions]

    def _record(self, product: Product, question: Question) -> Json:
        outcome = self.benchmark.ask(product, question)
        scores = _rounded(outcome.scores)
        record = {"id": question.id, "type": question.type, "ranks": outcome.ranks}
        if self.ablate and outcome.ranks:
            record["ablated"] = self._changes(product, question, scores)
        if self.answerer and question.answer is not None:
            hits = product.search(question.text, question.now)
            scores["answer_correct"] = float(self.answerer.is_correct(question, hits))
        return record | {"scores": scores}

    def _changes(self, product: Product, question: Question, usual: Json) -> Json:
        """The scores under each ablation that changes them."""
        changes = {}
        for name, arms in ABLATIONS.items():
            product.set_weights(dict.fromkeys(arms, 0.0))
            if (scores := _rounded(self.benchmark.ask(product, question).scores)) != usual:
                changes[name] = list(scores.values())
        product.set_weights({})
        return changes


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    return {metric: round(score, 4) for metric, score in scores.items()}


def _line(record: Json) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _read(path: Path) -> list[Json]:
    lines = path.read_text().splitlines(keepends=True) if path.exists() else []
    return [json.loads(line) for line in lines if line.endswith("\n")]  # A kill can cut the last.
