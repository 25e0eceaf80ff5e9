"""A small model-labelled coding memory: searches, nonsense, and the prompt hook. It gates CI."""

import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from evals.recall.benchmark import Benchmark, Haystack, Json, Outcome, Question, ranks_of, within
from evals.recall.product import Product

LABELLED = Path(__file__).with_name("coding.toml")
ROLES = ("user", "assistant")


def load(folder: Path) -> Iterator[Haystack]:
    """The set is part of the project, so `folder` is not read."""
    data, now = tomllib.loads(LABELLED.read_text(encoding="utf-8")), datetime.now(UTC)
    memories = {memory["id"]: _memory(memory, now) for memory in data["memories"]}
    sessions = [_session(session, now) for session in data["sessions"]]
    yield Haystack(sessions, list(_questions(data, now)), memories)


def ask(product: Product, question: Question) -> Outcome:
    if question.type.startswith("prompt"):
        return _prompt(product, question)
    hits = product.search(question.text, question.now)
    if not question.gold:
        return Outcome([], {"nonsense_empty": float(not hits)})
    ranks = ranks_of(question.gold, [product.labels[hit["id"]] for hit in hits])
    return Outcome(ranks, {"first": float(ranks == [1]), "top_3": float(within(ranks[0], 3))})


def _prompt(product: Product, question: Question) -> Outcome:
    injected = product.prompt(question.text)
    if not question.gold:
        return Outcome([], {"hook_silent": float(not injected)})
    given = [label for id, label in product.labels.items() if id in injected]
    return Outcome([], {"hook_fires": float(question.gold[0] in given)})


def _memory(memory: Json, now: datetime) -> Json:
    extras = {name: memory[name] for name in ("hints", "tags") if name in memory}
    return {"content": memory["text"], "occurred_at": _day(memory, now), **extras}


def _session(session: Json, now: datetime) -> Json:
    messages = [{"role": ROLES[n % 2], "content": text} for n, text in enumerate(session["turns"])]
    return {"session_key": session["id"], "timestamp": _day(session, now), "messages": messages}


def _day(item: Json, now: datetime) -> str:
    return (now - timedelta(days=item["day"])).isoformat()


def _questions(data: Json, now: datetime) -> Iterator[Question]:
    groups = {
        **data["questions"],
        "pasted": {text: gold for gold, text in data["pasted"].items()},
        "nonsense": dict.fromkeys(data["nonsense"]),
        **{
            f"prompt, {name}": prompts["relevant"] | dict.fromkeys(prompts["silent"])
            for name, prompts in data["prompts"].items()
        },
    }
    for kind, questions in groups.items():
        for number, (text, gold) in enumerate(questions.items()):
            yield Question(
                f"{kind}/{number}", kind, text, [gold] if gold else [], now=now.isoformat()
            )


FLOORS = {"first": 0.8, "top_3": 0.9, "nonsense_empty": 1, "hook_silent": 0.95, "hook_fires": 0.85}
CODING = Benchmark("coding", load, ask, FLOORS)
