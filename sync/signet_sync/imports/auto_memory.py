"""Claude Code's auto-memory: `projects/SLUG/memory/`, where SLUG spells the project's folder."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

# A transcript names its folder within its first few lines.
LINES_TO_SEARCH = 50


@dataclass(frozen=True)
class AutoMemory:
    folder: Path
    # None if neither a transcript nor the disk says which folder the slug stands for.
    project: Path | None


def find_auto_memories(projects: Path) -> list[AutoMemory]:
    folders = sorted({note.parent for note in projects.glob("*/memory/*.md")})
    return [AutoMemory(folder, _project_of(folder.parent)) for folder in folders]


def _project_of(entry: Path) -> Path | None:
    """A slug is ambiguous (`a-b` or `a/b`), so what a transcript recorded comes first."""
    recorded = chain.from_iterable((cwd, *cwd.parents) for cwd in _recorded_folders(entry))
    if found := next((each for each in recorded if _slug(str(each)) == entry.name), None):
        return found
    existing = list(_folders_spelt(entry.name, Path("/")))
    return existing[0] if len(existing) == 1 else None


def _recorded_folders(entry: Path) -> Iterator[Path]:
    for transcript in entry.glob("*.jsonl"):
        with suppress(OSError), transcript.open("rb") as file:
            for line in islice(file, LINES_TO_SEARCH):
                with suppress(ValueError, KeyError, TypeError, RecursionError):
                    yield Path(json.loads(line)["cwd"])


def _folders_spelt(rest: str, folder: Path) -> Iterator[Path]:
    if not rest:
        yield folder
        return
    with suppress(OSError):
        for child in folder.iterdir():
            step = _slug(f"/{child.name}")
            if f"{rest}-".startswith(f"{step}-") and child.is_dir():
                yield from _folders_spelt(rest.removeprefix(step), child)


def _slug(path: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "-", path)
