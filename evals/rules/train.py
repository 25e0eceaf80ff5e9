"""Fit the weights of signet_mcp/language/lasting.py: python -m evals.rules.train DATA

The lines in training/ are model-written and model-labelled, a file for each writer. Real prompts
that are only tasks join them, from the coding sessions, since people write less tidily.
"""

import gzip
import json
import sys
from collections import Counter
from collections.abc import Container
from pathlib import Path

import numpy as np

from signet_mcp.language.instructions import sentences_in
from signet_mcp.language.lasting import WEIGHTS, features_of, tokens_of

# A word has a weight of its own if most writers use it, and a feature if this many lines have it.
FEWEST_WRITERS, FEWEST_LINES = 3, 4
PENALTY, STEPS = 1.0, 400

Example = tuple[str, bool]


def written() -> list[list[Example]]:
    files = sorted(Path(__file__).with_name("training").glob("*.tsv"))
    rows = ([line.split("\t", 1) for line in file.read_text().splitlines()] for file in files)
    return [[(text, label == "L") for label, text in each] for each in rows]


def real_tasks(data: Path, without: Container[str] = ()) -> list[Example]:
    with gzip.open(data / "coding_sessions_dev.jsonl.gz") as file:
        sessions = [json.loads(line) for line in file]
    messages = (m for s in sessions if s["repository"] not in without for m in s["messages"])
    tasks = [message["content"] for message in messages if message.get("label") == "task"]
    return [(text[s.start : s.stop], False) for text in tasks for s in sentences_in(text)[:10]]


def fit(writers: list[list[Example]], others: list[Example]) -> dict[str, object]:
    used = Counter(
        w for lines in writers for w in {t for text, _ in lines for t in tokens_of(text)}
    )
    common = {word for word, count in used.items() if count >= FEWEST_WRITERS}
    examples = [*(example for lines in writers for example in lines), *others]
    found = [features_of(text, common) | {""} for text, _ in examples]
    counts = Counter(name for each in found for name in each)
    column = {
        name: n for n, name in enumerate(sorted(n for n in counts if counts[n] >= FEWEST_LINES))
    }
    pairs = [
        (row, column[n]) for row, each in enumerate(found) for n in sorted(each) if n in column
    ]
    rows, columns = np.array(pairs).T
    wanted = np.array([is_lasting for _, is_lasting in examples], float)
    weights, squares = np.zeros(len(column)), np.full(len(column), 1e-6)
    for _ in range(STEPS):  # AdaGrad, on the whole set at once.
        errors = 1 / (1 + np.exp(-np.bincount(rows, weights[columns]))) - wanted
        slope = np.bincount(columns, errors[rows]) + PENALTY * weights
        squares += slope**2
        weights -= 0.5 * slope / np.sqrt(squares)
    kept = {name: round(float(weights[n]), 2) for name, n in column.items()}
    strong = {name: weight for name, weight in kept.items() if abs(weight) >= 0.08 or not name}
    return {"common": " ".join(sorted(common)), "weights": strong}


if __name__ == "__main__":
    model = fit(written(), real_tasks(Path(sys.argv[1])))
    WEIGHTS.write_text(json.dumps(model, separators=(",", ":"), ensure_ascii=False) + "\n")
