"""Real text to store and real questions to ask, from LongMemEval-S."""

import gzip
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

SHORTEST, LONGEST = 100, 400
SESSION_TURNS = 20
SPARE_TEXTS = 6000
FIRST_DAY = datetime(2024, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Corpus:
    texts: list[str]
    spare: list[str]
    """Never used to fill a store, so that timed writes are not duplicates."""
    questions: list[str]

    @classmethod
    def read(cls, folder: Path) -> "Corpus":
        records = list(read_records(folder))
        texts = list({_words(text): text for each in records for text in lines_of(each)}.values())
        questions = [record["question"] for record in records]
        return cls(texts[:-SPARE_TEXTS], texts[-SPARE_TEXTS:], questions)

    def rows(self, start: int, stop: int) -> Iterator[str]:
        """Distinct texts. When the corpus runs out it is repeated, with a numbered suffix."""
        for number in range(start, stop):
            lap, position = divmod(number, len(self.texts))
            yield self.texts[position] + (f" (copy {lap})" if lap else "")


def write_transcripts(path: Path, texts: Iterator[str]) -> None:
    """Write `texts` as sessions in Signet's neutral transcript format.

    They are the assistant's, as nearly all were in the data set. As the user's, its lines of advice
    would be thousands of standing orders.
    """
    with path.open("w") as file:
        for number in count():
            messages = [
                {"role": "assistant", "content": text} for text in islice(texts, SESSION_TURNS)
            ]
            if not messages:
                return
            session = {
                "session_key": f"{path.stem}-{number}",
                "timestamp": (FIRST_DAY + timedelta(minutes=10 * number)).isoformat(),
                "messages": messages,
            }
            file.write(json.dumps(session) + "\n")


def read_records(folder: Path) -> Iterator[dict]:
    for path in sorted(folder.glob("longmemeval_s*")):
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            yield from map(json.loads, file) if ".jsonl" in path.suffixes else json.load(file)
        return
    raise SystemExit(f"{folder} has no longmemeval_s* file. docs/benchmarks.md says where it is.")


def lines_of(record: dict) -> Iterator[str]:
    for session in record["haystack_sessions"]:
        for turn in session:
            lines = map(str.strip, turn["content"].splitlines())
            yield from (line for line in lines if SHORTEST <= len(line) <= LONGEST)


def _words(text: str) -> str:
    return re.sub(r"\W+", " ", text.lower())
