"""The typed form of a file in `harness_configs/`. `docs/harnesses.md` explains each field."""

from functools import cache
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from signet_sync.errors import SyncError
from signet_sync.harnesses.hook_io import harness_names, read_descriptor

Format = Literal["json", "json5", "toml", "yaml"]

Candidates = Annotated[tuple[str, ...], Field(min_length=1)]
"""Paths, of which the first that applies is used. One that starts with `$NAME` applies if that
variable is set, and one that starts with `?` if it exists and is not an empty file."""


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Trust(Table):
    """Where the harness records that the user has approved a hook."""

    path: str
    format: Format
    key: tuple[str, ...]
    fix: str


class Config(Table):
    """One of the harness's own files, and what Signet adds to it, by dotted key."""

    path: Candidates
    format: Format
    initial: dict[str, Any] = {}  # What a file that has no settings yet must start with.
    set: dict[str, dict[str, Any]] = {}
    append: dict[str, list[Any]] = {}
    append_if_present: dict[str, list[Any]] = {}
    blockers: dict[str, bool] = {}
    trust: Trust | None = None


class Instructions(Table):
    path: Candidates | None = None
    also_reads: Candidates | None = None
    follows_imports: bool = False


class Transcripts(Table):
    root: str
    globs: tuple[str, ...]
    history: tuple[str, ...] = ()  # Files that are no longer written, which only an import reads.


class ToolFields(Table):
    """Where a payload has the tool call. Of `result`, the first that is there is used."""

    name: str
    arguments: str
    result: tuple[str, ...] = ()


class Hook(Table):
    """Checked here, and used through `hook_io`. `cap` counts UTF-8 bytes."""

    cap: int
    fields: dict[Literal["session", "cwd", "prompt", "source", "transcript"], str]
    tool_fields: ToolFields | None = None
    replies: dict[
        Literal["session-start", "user-prompt-submit", "pre-tool", "deny", "post-tool"],
        str | dict[str, Any],
    ]


class Harness(Table):
    name: str
    title: str
    command: str
    tried: str | None = None
    notes: tuple[str, ...] = ()
    places: dict[str, Candidates]
    configs: tuple[Config, ...]
    files: dict[str, tuple[str, ...]] = {}
    instructions: Instructions | None = None
    transcripts: Transcripts | None = None
    hook: Hook | None = None


@cache
def harness_named(name: str) -> Harness:
    if name not in harness_names():
        known = ", ".join(harness_names())
        raise SyncError(f"No harness is named {name!r}. Choose one of: {known}.")
    return Harness(name=name, **read_descriptor(name))


def all_harnesses() -> list[Harness]:
    return [harness_named(name) for name in harness_names()]
