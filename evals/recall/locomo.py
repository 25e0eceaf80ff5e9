"""LoCoMo (Maharana et al., 2024): the share of a question's evidence turns among ten hits."""

import re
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

# The fifth category, adversarial, has no answer to find.
CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}


def load(folder: Path) -> Iterator[Haystack]:
    for sample in read_records(find_files(folder, "locomo10.json", "locomo*.json")[0]):
        talk = sample["conversation"]
        sessions = [_session(talk, key) for key in talk if re.fullmatch(r"session_\d+", key)]
        turns = {message["id"] for session in sessions for message in session["messages"]}
        yield Haystack(sessions, list(_questions(sample, turns)))


def ask(product: Product, question: Question) -> Outcome:
    hits = product.search(question.text, question.now)
    ranks = ranks_of(question.gold, [hit["locator"] for hit in hits])
    return Outcome(ranks, {"recall@10": sum(within(rank, 10) for rank in ranks) / len(ranks)})


def _session(talk: Json, key: str) -> Json:
    time = datetime.strptime(talk[f"{key}_date_time"], "%I:%M %p on %d %B, %Y")
    messages = [_message(turn) for turn in talk[key]]
    return {"session_key": key, "timestamp": f"{time.isoformat()}Z", "messages": messages}


def _message(turn: Json) -> Json:
    image = f" [image: {turn['blip_caption']}]" if turn.get("blip_caption") else ""
    content = turn["text"] + image
    return {"id": turn["dia_id"], "role": "user", "name": turn["speaker"], "content": content}


def _questions(sample: Json, turns: set[str]) -> Iterator[Question]:
    for number, qa in enumerate(sample["qa"]):
        gold = sorted(turns.intersection(re.findall(r"D\d+:\d+", " ".join(qa["evidence"]))))
        if gold and (category := CATEGORIES.get(qa["category"])):
            name = f"{sample['sample_id']}/{number}"
            yield Question(name, category, qa["question"], gold, answer=str(qa["answer"]))


LOCOMO = Benchmark("locomo", load, ask, {"recall@10": 0.82})
