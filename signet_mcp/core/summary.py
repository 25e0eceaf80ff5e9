"""A row as it appears in a list of several, and its importance today."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signet_mcp.core.operation import Call
from signet_mcp.core.projects import project_name
from signet_mcp.core.visibility import UNKNOWN_PROJECT, author_of, deliverable_text
from signet_mcp.schema import Record, Timestamp
from signet_mcp.templates import render
from signet_mcp.text import unbroken
from signet_store.catalog import Catalog
from signet_store.records import Evidence
from signet_store.store import Store

# Characters of content in a whole reply, and the bounds on one row's share of them.
REPLY_BUDGET = 24_000
LONGEST_EXCERPT = 1_200
SHORTEST_EXCERPT = 120

DEFAULT_IMPORTANCE = 0.8
HALF_LIFE_DAYS = 60

# What each `degraded` code means for a reply, and what to do about it.
_DEGRADED = {
    "model_loading": "Only keywords were matched while the embedding model loads: try again soon.",
    "model_unavailable": "Only keywords were matched: `signet status` says what the model lacks.",
    "vectors_disabled": "Only keywords are matched here, so try other wordings too.",
    "vectors_pending": "The newest text is matched by keyword only, until it has been embedded.",
    UNKNOWN_PROJECT: "No project has that name, so only global memory was searched.",
}


class Summary(Record):
    id: str
    kind: str
    content: str
    truncated: bool | None = None
    time: Timestamp
    project: str | None = None
    type: str | None = None
    tags: list[str]
    pinned: bool | None = None
    speaker: str | None = None
    author: str | None = None  # In a team, who saved it.
    session_key: str | None = None
    locator: str | None = None
    valid_from: Timestamp | None = None
    valid_until: Timestamp | None = None
    missing: list[str] | None = None  # What it names that its repository no longer has.

    def labels(self) -> list[str]:
        labels = [
            f"{self.time:%Y-%m-%d}",
            self.type or self.kind,
            self.project or "global",
            self.speaker,
            f"by {self.author}" if self.author else None,
            "pinned" if self.pinned else None,
            " ".join(f"#{tag.lstrip('#')}" for tag in self.tags),
            f"session {self.session_key}" if self.session_key else None,
            self.locator if self.kind == "document" else None,
            f"valid from {self.valid_from:%Y-%m-%d}" if self.valid_from else None,
            f"valid until {self.valid_until:%Y-%m-%d}" if self.valid_until else None,
            render("context/missing", names=", ".join(self.missing)) if self.missing else None,
        ]
        return [label for label in labels if label]

    def line(self) -> str:
        # Indented, so that stored text cannot pass for the start of another row.
        body = "\n".join(f"  {line}" for line in self.content.splitlines())
        return f"{self.id} ({unbroken(', '.join(self.labels()))})\n{body}"


def excerpt_length(rows: int) -> int:
    return max(SHORTEST_EXCERPT, min(LONGEST_EXCERPT, REPLY_BUDGET // max(rows, 1)))


def summarise(store: Store, evidence: Evidence, length: int, start: int = 0) -> dict[str, Any]:
    """The fields of a `Summary`. Content longer than `length` is shown from `start`."""
    start = start if len(evidence.content) > length else 0
    text = deliverable_text(store, evidence, start)
    if store.catalog.rows["withheld"][evidence.number]:  # Just now, and perhaps for a label.
        evidence = replace(
            evidence, type=None, tags=[], speaker=None, role=None, session_key=None, locator=None
        )
    gone = store.catalog.missing.get(evidence.number, ())
    shown = deliverable_text(store, evidence) if gone else ""  # The marks may predate a forgetting.
    content = "…" * (start > 0) + text[:length].strip() + "…" * (len(text) > length)
    return {
        "id": evidence.id,
        "kind": evidence.kind,
        "content": content,
        "truncated": start > 0 or len(text) > length or None,
        "time": evidence.occurred_at,
        "project": project_name(store, evidence.project),
        "type": evidence.type,
        "tags": evidence.tags,
        "pinned": evidence.pinned or None,
        "speaker": evidence.speaker or evidence.role,
        "author": author_of(store, evidence),
        "session_key": evidence.session_key,
        "locator": evidence.locator,
        "valid_from": evidence.valid_from,
        "valid_until": evidence.valid_until,
        "missing": [name for name in gone if name in shown] or None,
    }


def footnotes(rows: Sequence[Summary], degraded: list[str]) -> list[str]:
    notes = []
    if any(row.truncated for row in rows):
        notes.append("Text cut with … is whole in memory_get (`signet show ID`).")
    if degraded:
        codes = f"Degraded, so this may be incomplete: {', '.join(degraded)}."
        notes.append(" ".join([codes, *filter(None, map(_DEGRADED.get, degraded))]))
    return notes


def current_importance(
    catalog: Catalog, rows: NDArray[np.intp], now: datetime
) -> NDArray[np.float64]:
    days = np.maximum(now.timestamp() - catalog.rows["occurred_at"][rows], 0) / 86400
    faded = catalog.rows["importance"][rows] * 0.5 ** (days / HALF_LIFE_DAYS)
    return np.where(catalog.rows["pinned"][rows], 1.0, faded)


def count_accesses(call: Call, numbers: list[int]) -> None:
    if not call.runtime.settings.frozen:
        call.store.accesses.count(numbers, call.now)
