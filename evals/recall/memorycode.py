"""MemoryCode (Rakotonirina et al., 2025): whether the current convention outranks the old ones.

The official metric checks generated code. This retrieval score is derived from its labels.
"""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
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

FIRST_DAY = datetime(2025, 1, 1, 9)  # Sessions have an order but no dates, so they get a day each.


def load(folder: Path) -> Iterator[Haystack]:
    [topics] = read_records(find_files(folder, "memorycode_topics.json", "topics.json")[0])
    variants = {topic["id"]: topic["text"] for topic in topics["instructions"]}
    for path in find_files(folder, "dataset/dialogue_*.json", "memorycode*.jsonl*"):
        for dialogue in read_records(path):
            sessions = [_session(*each) for each in enumerate(dialogue["sessions"])]
            name = dialogue.get("id", path.stem)
            yield Haystack(sessions, list(_questions(name, dialogue, variants)))


def ask(product: Product, question: Question) -> Outcome:
    found = product.session_keys(question.text, question.now)
    current, *outdated = ranks = ranks_of([*question.gold, *question.outdated], found)
    ahead = current is not None and not any(within(rank, current) for rank in outdated)
    return Outcome(ranks, {"above_outdated": float(ahead), "first": float(current == 1)})


def _session(number: int, session: Json) -> Json:
    return {
        "session_key": str(number),
        "timestamp": f"{(FIRST_DAY + timedelta(days=number)).isoformat()}Z",
        "messages": [{"role": "user", "content": session["text"]}],
    }


def _questions(name: str, dialogue: Json, variants: dict[int, list[str]]) -> Iterator[Question]:
    stated: dict[int, list[str]] = defaultdict(list)
    for number, instructions in enumerate(dialogue["instructions"]):
        for topic in {each[0] for each in instructions if each != -1}:
            stated[topic].append(str(number))
    for topic, (*outdated, current) in sorted(stated.items()):
        if outdated:
            kind = "changed once" if len(outdated) == 1 else "changed again"
            yield Question(f"{name}/{topic}", kind, _subject(variants[topic]), [current], outdated)


def _subject(variants: list[str]) -> str:
    """The words that all versions of a rule share, so the query favours none of them."""
    return " ".join(
        word for word in variants[0].split() if all(word in other.split() for other in variants)
    )


MEMORYCODE = Benchmark("memorycode", load, ask, {"above_outdated": 0.70})
