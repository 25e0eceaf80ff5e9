"""LongMemEval-S (Wu et al., 2025): whether the gold sessions are among the top five."""

import hashlib
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from evals.recall.benchmark import (
    Benchmark,
    Haystack,
    Json,
    Outcome,
    Question,
    find_files,
    ranks_of,
    read_records,
    within,
)
from evals.recall.product import Product


def load(folder: Path) -> Iterator[Haystack]:
    path = find_files(folder, "longmemeval_s_cleaned.json", "longmemeval_s*.json*")[0]
    for item in read_records(path):
        if not item["question_id"].endswith("_abs"):  # An abstention has no gold to find.
            parts = (item[f"haystack_{name}"] for name in ("session_ids", "dates", "sessions"))
            yield Haystack(
                [_session(*each) for each in zip(*parts, strict=True)], [_question(item)]
            )


def ask(product: Product, question: Question) -> Outcome:
    ranks = ranks_of(question.gold, product.session_keys(question.text, question.now))
    found = [within(rank, 5) for rank in ranks]
    return Outcome(ranks, {"recall_all@5": float(all(found)), "recall_any@5": float(any(found))})


def _session(name: str, date: str, turns: list[Json]) -> Json:
    """Only the role and the content: gold turns carry a flag."""
    messages = [{"role": turn["role"], "content": turn["content"]} for turn in turns]
    return {"session_key": _opaque(name), "timestamp": _moment(date), "messages": messages}


def _question(item: Json) -> Question:
    return Question(
        item["question_id"],
        item["question_type"],
        item["question"],
        sorted(set(map(_opaque, item["answer_session_ids"]))),
        now=_moment(item["question_date"]),
        answer=str(item["answer"]),
    )


def _opaque(session_id: str) -> str:
    """The ids of gold sessions begin with `answer_`."""
    return hashlib.sha256(session_id.encode()).hexdigest()[:12]


def _moment(date: str) -> str:
    return f"{datetime.strptime(date, '%Y/%m/%d (%a) %H:%M').isoformat()}Z"


LONGMEMEVAL = Benchmark("longmemeval", load, ask, {"recall_all@5": 0.90, "recall_any@5": 0.98})
