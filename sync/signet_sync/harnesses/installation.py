"""Where a harness keeps its files on this machine, and how it starts Signet."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from signet_sync.errors import SyncError
from signet_sync.harnesses.descriptor import Harness, Transcripts, all_harnesses, harness_named
from signet_sync.harnesses.hook_io import EVENTS, descriptor_folder

_START = re.compile(r"~|\$(?P<variable>\w+)|\{(?P<place>\w+)\}")
_NO_TRANSCRIPTS = Transcripts(root="{folder}", globs=())


@dataclass(frozen=True)
class Installation:
    harness: Harness
    places: Mapping[str, Path]
    connected_at: datetime | None = None
    """What the harness wrote before this is history, which is imported only on request."""

    @property
    def name(self) -> str:
        return self.harness.name

    @property
    def folder(self) -> Path:
        return self.places["folder"]

    @property
    def transcripts(self) -> Transcripts:
        return self.harness.transcripts or _NO_TRANSCRIPTS

    @property
    def transcript_root(self) -> Path:
        return self.path(self.transcripts.root)

    def transcript_files(self) -> list[Path]:
        root, globs = self.transcript_root, self.transcripts.globs
        return sorted({path for glob in globs for path in root.glob(glob) if path.is_file()})

    def history_files(self) -> list[Path]:
        """Every transcript, archived ones and those in older layouts included."""
        patterns = (pattern.partition("/") for pattern in self.transcripts.history)
        found = {
            path
            for folder, _, glob in patterns
            for path in self.path(folder).glob(glob)
            if path.is_file()
        }
        return sorted(found.union(self.transcript_files()))

    def path(self, *candidates: str) -> Path:
        """The first of a descriptor's candidate paths that applies."""
        return _choose(candidates, self.places)

    def every_path(self, candidates: Iterable[str]) -> list[Path]:
        """Each path that the candidates could come to mean as files come and go."""
        return list(dict.fromkeys(self.path(each.removeprefix("?")) for each in candidates))

    def recorded(self) -> dict[str, str]:
        """The form that `locate` takes back."""
        time = {"connected_at": self.connected_at.isoformat()} if self.connected_at else {}
        return {name: str(path) for name, path in self.places.items()} | time

    def is_present(self) -> bool:
        return shutil.which(self.harness.command) is not None or self.folder.is_dir()


def locate(name: str, recorded: Mapping[str, str | Path] | None = None) -> Installation:
    """Find a harness's places from the environment, except those that were `recorded` earlier."""
    harness = harness_named(name)
    places: dict[str, Path] = {}
    for place, candidates in harness.places.items():
        known = (recorded or {}).get(place)
        places[place] = Path(known).expanduser() if known else _choose(candidates, places)
    return Installation(harness, places, _time(name, (recorded or {}).get("connected_at")))


def locate_all(recorded: Mapping[str, Mapping[str, str]]) -> list[Installation]:
    """The connected harnesses, given the `[harnesses]` table of the settings."""
    return [locate(name, places) for name, places in recorded.items()]


def detect() -> list[Installation]:
    """The harnesses that seem to be installed."""
    located = (locate(harness.name) for harness in all_harnesses())
    return [installation for installation in located if installation.is_present()]


def _time(name: str, text: object) -> datetime | None:
    try:
        return datetime.fromisoformat(str(text)).astimezone(UTC) if text else None
    except ValueError as error:
        raise SyncError(
            f"harnesses.{name}.connected_at is not a date. Correct it in signet.toml."
        ) from error


def _choose(candidates: Iterable[str], places: Mapping[str, Path]) -> Path:
    for candidate in candidates:
        path = _expand(candidate.removeprefix("?"), places)
        if path and (not candidate.startswith("?") or _in_use(path)):
            return path
    raise ValueError(f"The last of {candidates} must always apply.")


def _expand(template: str, places: Mapping[str, Path]) -> Path | None:
    start = _START.match(template)
    if start is None:
        raise ValueError(f"{template!r} must start with ~, a $VARIABLE or a {{place}}.")
    base: str | Path | None = "~"
    if start["place"]:
        base = places[start["place"]]
    elif start["variable"]:
        base = os.environ.get(start["variable"])
    return Path(f"{base}{template[start.end() :]}").expanduser().absolute() if base else None


def _in_use(path: Path) -> bool:
    try:
        return path.is_dir() or bool(path.read_bytes().strip())
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)


_PLACEHOLDER = re.compile(r"\{([\w:-]+)\}")
_QUOTED_PLACEHOLDER = re.compile(r'"\{(\w+)\}"')


@dataclass(frozen=True)
class Launch:
    """Both are absolute, since harnesses filter the environment of what they start."""

    signet: Path
    workspace: Path

    def standard_entry(self, agent: str | None) -> dict[str, Any]:
        """The config that most MCP clients take."""
        arguments = [
            "serve",
            "--workspace",
            str(self.workspace),
            *(["--agent", agent] if agent else []),
        ]
        return {"mcpServers": {"signet": {"command": str(self.signet), "args": arguments}}}


class Templates:
    def __init__(self, installation: Installation, launch: Launch) -> None:
        signet, workspace, name = str(launch.signet), str(launch.workspace), installation.name
        options = ["--harness", name, "--workspace", workspace]
        self._values = {
            **installation.recorded(),
            **{f"hook:{event}": shlex.join([signet, "hook", event, *options]) for event in EVENTS},
            "signet": signet,
            "workspace": workspace,
            "harness": name,
        }

    def fill(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.fill(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        if isinstance(value, str):
            return _PLACEHOLDER.sub(lambda found: self._values[found[1]], value)
        return value

    def plugin(self, sources: tuple[str, ...]) -> bytes:
        """Join plugin sources, filling each string literal that is just a placeholder."""
        folder = descriptor_folder() / "plugins"
        code = "\n".join((folder / source).read_text(encoding="utf-8") for source in sources)
        return _QUOTED_PLACEHOLDER.sub(
            lambda found: json.dumps(self._values[found[1]], ensure_ascii=False), code
        ).encode()
