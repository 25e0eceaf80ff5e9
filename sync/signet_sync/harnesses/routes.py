"""How identity reaches each harness: once, and without hiding a file of the user's."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.harnesses.block import users_text
from signet_sync.harnesses.installation import Installation
from signet_sync.paths import expanded

_IMPORT = re.compile(r"(?<!\S)@(\S+\.md)\b")


@dataclass(frozen=True)
class Route:
    file: Path | None
    """The file whose block carries `sources`. With None, they go with start context instead."""
    sources: tuple[Path, ...]
    """The identity files that the harness does not get some other way."""
    stale: tuple[Path, ...]
    """Files that the harness might once have used, which should hold no block."""


def identity_routes(connected: Sequence[Installation], sources: Sequence[Path]) -> dict[str, Route]:
    """A route for each connected harness, by name. `sources` are the workspace's identity files."""
    # The workspace's own files are never written, even when a harness's file is a link to one.
    carried = {_real(source): {source} for source in sources}
    chosen: dict[str, tuple[Path | None, tuple[Path, ...]]] = {}
    for installation in sorted(connected, key=_reads_others):
        given = {source for path in _files_read(installation) for source in carried.get(path, ())}
        missing = tuple(source for source in sources if source not in given)
        file = instruction_file(installation)
        if file and missing and _real(file) not in carried:
            carried[_real(file)] = set(missing)
        else:
            file = None
        chosen[installation.name] = file, missing
    return {each.name: Route(*chosen[each.name], _unused(each, carried)) for each in connected}


def instruction_file(installation: Installation) -> Path | None:
    instructions = installation.harness.instructions
    return installation.path(*instructions.path) if instructions and instructions.path else None


def possible_instruction_files(installation: Installation) -> list[Path]:
    instructions = installation.harness.instructions
    return installation.every_path(instructions.path or ()) if instructions else []


def _unused(installation: Installation, carried: Mapping[Path, object]) -> tuple[Path, ...]:
    possible = possible_instruction_files(installation)
    return tuple(path for path in possible if _real(path) not in carried)


def _reads_others(installation: Installation) -> tuple[bool, bool]:
    """Orders harnesses so that each is routed after those whose files it may read."""
    instructions = installation.harness.instructions
    return bool(instructions and instructions.also_reads), len(_files_read(installation)) > 1


def _files_read(installation: Installation) -> set[Path]:
    instructions = installation.harness.instructions
    if instructions is None:
        return set()
    files = [own] if (own := instruction_file(installation)) else []
    if instructions.also_reads:
        files.append(installation.path(*instructions.also_reads))
    if instructions.follows_imports:
        files += [imported for file in files for imported in _imports(file)]
    return {_real(file) for file in files}


def _imports(file: Path) -> Iterable[Path]:
    with suppress(SyncError, RuntimeError):  # Writing the block reports an unreadable file.
        return [file.parent / expanded(name) for name in _IMPORT.findall(users_text(file))]
    return ()


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
