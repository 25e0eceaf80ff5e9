"""The caller's half of an import: finding the files, and feeding them to the leader."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.text import counted
from signet_mcp.transport.client import LeaderClient
from signet_sync.harnesses.installation import Installation
from signet_sync.paths import expanded

PATTERNS = (
    *("*.jsonl", "*.ndjson", "*.jsonl.zst", "*.jsonl.gz", "*.db", "*.sqlite"),
    *("session-*.json", "conversations*.json", "session/*/ses_*.json"),
)
FILES_A_CALL = 500
PROBLEMS_SHOWN = 20
# A slice takes about a second, but a line of 64 MB cannot be split between two.
SLICE_DEADLINE_SECONDS = 300
_OUTCOMES = {
    "duplicates": "Turns that were already stored",
    "corrected": "Turns stored earlier that were wrongly taken for your own words, now corrected",
    "excluded": "Turns of excluded projects and of bypassed or forgotten sessions",
    "withheld": "Turns withheld from models",
    "scrubbed": "Credentials removed",
}


@dataclass(frozen=True)
class Source:
    path: Path
    harness: str | None
    size: int


@dataclass
class TranscriptTally:
    files: int = 0
    sessions: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    problem_count: int = 0

    def add(self, reply: dict[str, Any]) -> None:
        self.files += reply["finished"]
        self.sessions.update(reply["sessions"])
        self.counts.update(reply["counts"])
        self.problems += reply["problems"][: PROBLEMS_SHOWN - len(self.problems)]
        self.problem_count += reply["problem_count"]

    def require_something(self) -> None:
        if self.problems and not self.counts.total():
            others = self.problem_count - 1
            rest = f" (and {counted(others, 'more problem')})" if others else ""
            raise SignetError(f"Nothing was imported. {self.problems[0]}{rest}")

    def result(self) -> dict[str, Any]:
        return {
            "files": self.files,
            "sessions": len(self.sessions),
            **{name: self.counts[name] for name in ("turns", *_OUTCOMES)},
            "problems": self.problems,
            "problem_count": self.problem_count,
        }

    def text(self) -> str:
        unshown = self.problem_count - len(self.problems)
        lines = [
            f"Imported {counted(self.counts['turns'], 'turn')} in "
            f"{counted(len(self.sessions), 'session')} from {counted(self.files, 'file')}.",
            *(f"{what}: {n:,}" for name, what in _OUTCOMES.items() if (n := self.counts[name])),
            *self.problems,
            *([f"… and {counted(unshown, 'more problem')}."] if unshown else []),
        ]
        return "\n".join(lines)


def sources_at(paths: Iterable[Path], harness: str | None = None) -> list[Source]:
    files = dict.fromkeys(file for path in paths for file in _files_at(path))
    return [_source(file, harness) for file in files]


def history_sources(installations: Iterable[Installation]) -> list[Source]:
    return [_source(file, each.name) for each in installations for file in each.history_files()]


def import_sources(
    leader: LeaderClient,
    sources: Sequence[Source],
    *,
    project: str | None = None,
    from_history: bool = False,
    on_progress: Callable[[float, TranscriptTally], None] = lambda share, tally: None,
) -> TranscriptTally:
    """Safe to interrupt: the next run steps over what is stored, and goes on from there."""
    tally, position = TranscriptTally(), None
    total = max(sum(source.size for source in sources), 1)
    while remaining := sources[tally.files : tally.files + FILES_A_CALL]:
        request = {
            "files": [(_spelling(source.path), source.harness) for source in remaining],
            "position": position,
            "project": project,
            "from_history": from_history,
        }
        reply = leader.call("transcripts_import", request, timeout=SLICE_DEADLINE_SECONDS).result
        tally.add(reply)
        position = reply["position"]
        done = sum(source.size for source in sources[: tally.files])
        begun = sum(source.size for source in sources[tally.files : tally.files + 1])
        on_progress((done + begun * position["progress"]) / total, tally)
    return tally


def _files_at(path: Path) -> list[Path]:
    try:
        path = expanded(path).resolve(strict=True)
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", error)
        raise SignetError(f"{path} cannot be read ({cause}). Check the path.") from error
    if not path.is_dir():
        return [path]
    if found := sorted({f for pattern in PATTERNS for f in path.rglob(pattern) if f.is_file()}):
        return found
    raise SignetError(f"{path} holds no transcript ({', '.join(PATTERNS)}). Name the files.")


def _source(path: Path, harness: str | None) -> Source:
    try:
        return Source(path, harness, path.stat().st_size)
    except OSError:
        return Source(path, harness, 0)  # The leader will say why it cannot be read.


def _spelling(path: Path) -> str:
    return bytes(path).decode(errors="replace")
