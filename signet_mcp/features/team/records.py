"""What a member's Signet and the team's exchange, and finding what has changed on either."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from signet_mcp import schema as args
from signet_mcp.core.intake import admit
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import RETIRED, RETIRED_ELSEWHERE
from signet_mcp.core.withholding import recheck_once
from signet_mcp.features.transfer.log_records import AgentName, Id, Short, Tags, Time
from signet_mcp.schema import Reply
from signet_store.catalog import Mask
from signet_store.records import Evidence
from signet_store.store import Store

PAGE_ROWS, PAGE_CHARACTERS = 200, 200_000
REVISIONS_AT_ONCE = 2000


class Wire(BaseModel):
    """Either side may be newer, so a field that is not known is ignored."""

    model_config = ConfigDict(defer_build=True)


class SharedText(Wire):
    """What never changes of a row. No pin, quote, trigger or path is among it."""

    kind: Literal["memory", "turn"] = "memory"
    content: str = Field(min_length=1)
    project: args.Sentence | None = None  # As `key_of` gives it.
    private: bool = False
    occurred_at: Time
    valid_from: Time | None = None
    valid_until: Time | None = None
    type: Short | None = None
    hints: list[Short] = Field([], max_length=50)
    supersedes: Id | None = None
    harness: Short | None = None
    session: Short | None = None
    session_key: Short | None = None
    role: Short | None = None
    speaker: Short | None = None

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if self.kind == "memory":
            args.require_memory_size(self.content)
        return self


class SharedRow(Wire):
    id: Id
    state: Literal["active", "superseded", "forgotten", "purged"] = "active"
    superseded_by: Id | None = None
    tags: Tags = []
    importance: args.Importance = 0.5
    # Only its owner's word that it was recovered revives a row: a stale machine must not.
    recovered: bool = False
    text: SharedText | None = None
    author: AgentName | None = None  # The server's word. It ignores a member's.


class Cursor(Wire):
    """How far a store's rows, and the changes to them, have been read."""

    rows: int = Field(0, ge=0, lt=2**62)
    revisions: int = Field(0, ge=0, lt=2**62)


class Pulled(Reply):
    model_config = Reply.model_config | {"extra": "ignore"}

    agent: AgentName
    may_write: bool
    projects: list[str] | None = None  # The names of the token's only project.
    generation: str
    # Changes when the token comes to see other rows. The reading then starts again.
    epoch: str
    cursor: Cursor
    more: bool
    rows: list[SharedRow]
    gone: list[str]  # As `mark_of` gives them.

    def text(self) -> str:
        return f"{len(self.rows):,} rows"


class Pushed(Reply):
    model_config = Reply.model_config | {"extra": "ignore"}

    refused: dict[str, str]  # By id, why.

    def text(self) -> str:
        return f"{len(self.refused):,} refused"


def mark_of(evidence_id: str) -> str:
    """Names a row only to someone who has had it."""
    return hashlib.sha256(evidence_id.encode()).hexdigest()[:20]


def key_of(store: Store, project_id: str | None) -> str | None:
    """What names a project to another machine: its git remote, else its name."""
    if (project := store.projects.find(project_id or "")) is None:
        return None
    current = (each.remote for each in map(store.projects.checkout, project.aliases) if each)
    remotes = (alias for alias in (*current, *project.aliases) if alias.startswith("remote:"))
    return next(remotes, f"name:{project.name}")


def changed_since(store: Store, cursor: Cursor, among: Mask) -> tuple[list[Evidence], Cursor]:
    """A page of the rows that are new or have changed. The same cursor again means no more."""
    catalog = store.catalog
    if not cursor.rows:  # Every row is about to be read as it now stands.
        cursor = Cursor(revisions=store.revisions.last())
    if len(new := cursor.rows + np.flatnonzero(among[cursor.rows :])):
        numbers = list(_fitting(store, new[:PAGE_ROWS].tolist()))
        after = Cursor(rows=numbers[-1] + 1, revisions=cursor.revisions)
        return store.evidence.fetch(numbers), after
    position, numbers = cursor.revisions, []
    if position < store.revisions.position:
        revised = store.revisions.after(position, REVISIONS_AT_ONCE)
        wanted = list(dict.fromkeys(number for _, number in revised if among[number]))
        numbers = list(_fitting(store, wanted[:PAGE_ROWS]))
        left = set(wanted[len(numbers) :])
        stop = next((at - 1 for at, number in revised if number in left), None)
        position = stop if stop is not None else revised[-1][0] if revised else position
    return store.evidence.fetch(numbers), Cursor(rows=len(catalog.rows), revisions=position)


def _fitting(store: Store, numbers: Sequence[int]) -> Iterator[int]:
    catalog, total = store.catalog, 0
    for number in numbers:
        yield number
        total += int(catalog.passages["stop"][catalog.passages_of(number).stop - 1])
        if total > PAGE_CHARACTERS:
            return


def is_whole(store: Store, row: Evidence) -> bool:
    """A row of which anything is withheld stays where it is."""
    flags = store.catalog.passages["withheld"][store.catalog.passages_of(row.number)]
    return not (recheck_once(store, row) or flags.any())


def shared_row(runtime: Runtime, row: Evidence) -> SharedRow:
    """Scrubbed again, since a secret may have joined the vault after the row was stored."""
    row = admit(runtime, [replace(row, structured=None)])[0].entry.evidence
    text = {name: getattr(row, name) for name in SharedText.model_fields}
    text["project"] = key_of(runtime.store, row.project)
    return SharedRow.model_construct(
        id=row.id,
        state=row.state,
        superseded_by=row.superseded_by,
        tags=[RETIRED_ELSEWHERE if tag == RETIRED else tag for tag in row.tags],
        importance=row.importance,
        text=SharedText.model_construct(**text),
    )


def draft_of(row: SharedRow, text: SharedText, **own: Any) -> Evidence:
    values: dict[str, Any] = dict(text, id=row.id, tags=row.tags, importance=row.importance)
    if text.kind == "memory":  # Or it would pass for a part of someone's session.
        values |= dict.fromkeys(("session", "session_key", "role", "speaker"))
    return Evidence(**values | own)
