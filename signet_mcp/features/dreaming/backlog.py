"""What a dreamer has yet to read, and how that is cut into windows. Hold the store's lock."""

import json
import time
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from signet_mcp.core.visibility import deliverable_text
from signet_mcp.features.dreaming.dreamer import Excerpt
from signet_mcp.features.knowledge.log import Scope
from signet_mcp.features.rules.noticing import is_worth_judging
from signet_store.catalog import Catalog, Mask
from signet_store.dreams import Piece, Progress
from signet_store.records import Evidence
from signet_store.store import Store

MOST_ATTEMPTS = 3
LOOK_AHEAD_ROWS = 250
ANSWERED_CHARACTERS = 160
# What an excerpt's id, date and speaker add to its text.
HEADING_CHARACTERS = 80


class InputPolicy(NamedTuple):
    """What a dreamer is given to read."""

    window_characters: int
    history: bool
    other_text: bool = False
    surroundings: bool = False  # With each prompt, what it answers.
    candidates_only: bool = False  # Of the prompts, only those that patterns could not judge.

    def rows(self, catalog: Catalog) -> Mask:
        rows = catalog.where("state", "active") & ~catalog.rows.flag("withheld")
        if not self.other_text:
            rows &= ~catalog.where("origin", "other")
        return rows if self.history else rows & ~catalog.rows.flag("imported")


@dataclass
class WorkBatch:
    """One window's worth of the backlog."""

    scope: Scope
    read: list[tuple[Piece, Excerpt]] = field(default_factory=list)
    touched: list[Piece] = field(default_factory=list)
    put_off: list[Piece] = field(default_factory=list)


class Backlog:
    def __init__(self, store: Store, dreamer: str, inputs: InputPolicy) -> None:
        self._store, self._inputs = store, inputs
        self.progress = Progress(store.database, dreamer)

    def unread(self) -> Mask:
        """The rows that are still to be read, whole or in part."""
        rows = self._ahead()
        rows[[piece.evidence for piece in self._queued() if piece.attempts < MOST_ATTEMPTS]] = True
        return rows

    def given_up(self) -> int:
        return len({piece.evidence for piece in self._queued() if piece.attempts >= MOST_ATTEMPTS})

    def next_batch(self, failed_before: float) -> WorkBatch | None:
        """New text first, then what was excluded before the given time."""
        queued = self._queued()
        ahead = np.flatnonzero(self._ahead())[:LOOK_AHEAD_ROWS].tolist()
        fresh = [*(piece for piece in queued if not piece.attempts), *map(Piece, ahead)]
        retries = [p for p in queued if p.attempts < MOST_ATTEMPTS and p.failed_at < failed_before]
        pieces = (fresh or retries)[:LOOK_AHEAD_ROWS]
        return self.batch_of(pieces) if pieces else None

    def batch_of(self, pieces: list[Piece]) -> WorkBatch:
        """Pieces in the first one's scope, until the window is full. Others are put off."""
        catalog, first = self._store.catalog, pieces[0]
        work = WorkBatch(scope_of(catalog, first.evidence))
        room = whole = self._inputs.window_characters >> 2 * first.attempts
        rows = self._store.evidence.fetch(piece.evidence for piece in pieces)
        for piece, row in zip(pieces, rows, strict=True):
            if scope_of(catalog, row.number) != work.scope:
                work.put_off.append(piece)
            elif row.role != "tool":
                text = deliverable_text(self._store, row)[piece.start : piece.stop]
                if self._is_wanted(row, text):
                    # A last try is of one text alone, so that a bad one takes no other with it.
                    if work.read and (len(text) > room or first.attempts == MOST_ATTEMPTS - 1):
                        break
                    answers = self._answered_by(row)
                    room -= _take(work, piece, row, text, whole, answers) + HEADING_CHARACTERS
            work.touched.append(piece)
        return work

    def consume(self, work: WorkBatch, excluded: Collection[str]) -> None:
        """Move past a batch, and queue the evidence with the `excluded` ids for a retry."""
        cursors, imported = self.progress.cursors(), self._store.catalog.rows.flag("imported")
        for stream, cursor in cursors.items():
            passed = [p.evidence + 1 for p in work.touched if imported[p.evidence] == stream]
            if max(passed, default=0) > cursor:
                self.progress.move_cursor(stream, max(passed))
        failed = [
            piece._replace(attempts=piece.attempts + 1, failed_at=time.time())
            for piece, excerpt in work.read
            if excerpt.id in excluded
        ]
        queued = [p for p in work.touched if p.evidence < cursors[bool(imported[p.evidence])]]
        self.progress.replace_pieces(queued, [*work.put_off, *failed])

    def _is_wanted(self, row: Evidence, text: str) -> bool:
        if not (self._inputs.candidates_only and row.kind == "turn" and row.origin == "user"):
            return True
        return is_worth_judging(text)

    def _answered_by(self, row: Evidence) -> str:
        """The end of the reply, or the start of the tool call, just before a prompt."""
        catalog = self._store.catalog
        if not (self._inputs.surroundings and row.origin == "user" and row.session):
            return ""
        before = catalog.where("session", row.session) & catalog.where("state", "active")
        before &= ~catalog.rows.flag("withheld") & catalog.where("type", None)
        for last in self._store.evidence.fetch(np.flatnonzero(before[: row.number])[-1:]):
            text = " ".join(deliverable_text(self._store, last).split())
            if last.origin != "user":
                is_call = last.role == "tool"
                return text[:ANSWERED_CHARACTERS] if is_call else text[-ANSWERED_CHARACTERS:]
        return ""

    def _ahead(self) -> Mask:
        catalog = self._store.catalog
        rows, imported = self._inputs.rows(catalog), catalog.rows.flag("imported")
        for stream, cursor in self.progress.cursors().items():
            rows[:cursor] &= imported[:cursor] != stream
        return rows

    def _queued(self) -> list[Piece]:
        wanted = self._inputs.rows(self._store.catalog)
        return [piece for piece in self.progress.pieces() if wanted[piece.evidence]]


def scope_of(catalog: Catalog, row: int) -> Scope:
    agent, project = catalog.label("agent", row), catalog.label("project", row)
    return Scope(str(agent), project, bool(catalog.rows["private"][row]))


def _take(work: WorkBatch, piece: Piece, row: Evidence, text: str, limit: int, answers: str) -> int:
    """Add as much of a piece as one window holds, and put off the rest."""
    if len(text) > limit:
        text = text[: _break_before(text, limit)]
        work.put_off.append(piece._replace(start=piece.start + len(text)))
        piece = piece._replace(stop=piece.start + len(text))
    facts = json.loads(row.structured) if row.structured and not piece.start else []
    excerpt = Excerpt(row.id, row.kind, row.origin, row.occurred_at, text, row.speaker, facts)
    work.read.append((piece, replace(excerpt, session=row.session, answers=answers)))
    return len(text) + len(answers)


def _break_before(text: str, limit: int) -> int:
    breaks = (text.rfind(mark, limit // 2, limit) + 1 for mark in ("\n", ". ", " "))
    return next(filter(None, breaks), limit)
