"""MemoryCode: how often the current convention is an active claim, after `signet dream`.

The official metric checks generated code. This one is derived from the data set's labels: a claim
states a rule if it holds the rule's quoted literals and its other content words.
"""

import argparse
import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from tempfile import NamedTemporaryFile

from evals.dreaming.shares import share
from evals.recall.benchmark import Json, find_files, read_records
from evals.recall.memorycode import FIRST_DAY
from evals.recall.product import Product, fresh_product
from signet_mcp.features.knowledge.support import content_terms

_LITERAL = re.compile(r"'([^']+)'")
_OPENING = re.compile(r"^always \w+ | even if .*|\b(?:string|statements|names|code)\b")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, help="the folder of the data set's files")
    parser.add_argument("--sample", type=int, help="only so many dialogues, drawn with seed 0")


def measure(args: argparse.Namespace) -> Json:
    [topics] = read_records(find_files(args.data, "memorycode_topics.json", "topics.json")[0])
    variants = {topic["id"]: topic["text"] for topic in topics["instructions"]}
    paths = find_files(args.data, "dataset/dialogue_*.json", "memorycode*.jsonl*")
    dialogues = [dialogue for path in paths for dialogue in read_records(path)]
    dialogues = random.Random(0).sample(dialogues, min(args.sample or 10**6, len(dialogues)))
    outcomes: defaultdict[str, list[tuple[bool, bool]]] = defaultdict(list)
    with fresh_product({"provider": "none"}) as product:
        _import(product, dialogues)
        dreamt = json.loads(product.run("dream", "--json"))
        for number, dialogue in enumerate(dialogues):
            claims = list(_active(product, f"team{number}"))
            for topic, stated in _histories(dialogue).items():
                *old, current = (variants[topic][variant] for variant in stated)
                kind = "can change" if len(variants[topic]) > 1 else "never changes"
                outcomes["changed" if old else kind].append(_outcome(claims, current, old))
    outcomes["all"] = [each for kind in list(outcomes.values()) for each in kind]
    figures = {kind: _figures(each) for kind, each in sorted(outcomes.items())}
    return {"dialogues": len(dialogues), "dreamt": dreamt, **figures}


def _import(product: Product, dialogues: list[Json]) -> None:
    with NamedTemporaryFile("w", suffix=".jsonl") as file:
        for number, dialogue in enumerate(dialogues):
            file.writelines(f"{json.dumps(session)}\n" for session in _sessions(number, dialogue))
        file.flush()
        product.run("import", "transcripts", file.name)


def _sessions(number: int, dialogue: Json) -> Iterator[Json]:
    """A project for each dialogue, and a day for each session."""
    for day, session in enumerate(dialogue["sessions"]):
        yield {
            "session_key": f"{number}/{day}",
            "project": f"team{number}",
            "timestamp": f"{(FIRST_DAY + timedelta(days=day)).isoformat()}Z",
            "messages": [{"role": "user", "content": session["text"]}],
        }


def _active(product: Product, project: str) -> Iterator[str]:
    offset: int | None = 0
    while offset is not None:
        page = product.call("knowledge_list_claims", entity=project, project=project, offset=offset)
        yield from (f"{claim['claim']} {claim['value']}" for claim in page["claims"])
        offset = page.get("next_offset")


def _histories(dialogue: Json) -> dict[int, list[int]]:
    histories = defaultdict(list)
    for instructions in dialogue["instructions"]:
        for topic, variant in (each for each in instructions if each != -1):
            histories[topic].append(variant)
    return histories


def _outcome(claims: list[str], current: str, old: list[str]) -> tuple[bool, bool]:
    """Whether the current rule is active, and whether an outdated one is."""
    outdated = any(_states(claim, rule) for claim in claims for rule in set(old) - {current})
    return any(_states(claim, current) for claim in claims), outdated


def _states(claim: str, rule: str) -> bool:
    words = {word.strip("'\"`.,") for word in claim.split()}
    wanted = content_terms(_OPENING.sub(" ", _LITERAL.sub(" ", rule)))
    return (
        words.issuperset(_LITERAL.findall(rule))
        and set(content_terms(claim)).issuperset(wanted)
        and ("argument" in claim) == ("argument" in rule)
    )


def _figures(outcomes: list[tuple[bool, bool]]) -> Json:
    return {
        "current_alone": share(current and not outdated for current, outdated in outcomes),
        "outdated_active": share(outdated for _, outdated in outcomes),
        "no_claim": share(not (current or outdated) for current, outdated in outcomes),
    }
