"""An erasure's order, and taking its wording out of a text."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from signet_mcp.features.knowledge.exchange import erase_from_log
from signet_mcp.safety.fingerprints import (
    MIN_WORDS,
    Fingerprint,
    Tombstones,
    anchors,
    fingerprint,
    fragments,
)
from signet_mcp.safety.spans import blank
from signet_mcp.workspace import Workspace
from signet_store.files import publish
from signet_store.knowledge_log import KnowledgeLog

EXCERPT_WORDS = 8
# Wording of under five words is sought inside other texts only if it is this long.
DISTINCTIVE_CHARACTERS = 12
_SALT = ""  # These fingerprints never leave the process.


class Order(BaseModel, defer_build=True):
    ids: list[str] = Field(default_factory=list)
    texts: list[str] = Field(default_factory=list)
    # With its salt: the wording of a row whose text the retention sweep had already taken.
    fingerprints: list[tuple[str, Fingerprint]] = Field(default_factory=list)
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    # Further orders, each of which reaches only the named agent's text.
    confined: dict[str, "Order"] = Field(default_factory=dict)

    def part_for(self, agent: str | None) -> "Order":
        return self if agent is None else self.confined.setdefault(agent, Order())

    def erasers(self) -> list["Eraser"]:
        parts = [(None, self), *self.confined.items()]
        return [Eraser(order, agent) for agent, order in parts if order.ids]


class ErasureOutcome(BaseModel, defer_build=True):
    ids: list[str]
    # Those of `ids` that were erased from one agent's text only.
    confined: list[str] = Field(default_factory=list)
    other_rows: int
    other_ids: list[str] = Field(default_factory=list)
    backups: int
    # Files in the workspace that hold the wording or may, each with the reason that it still does.
    left: list[str]


def order_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-order.json"


def outcome_file(workspace: Workspace) -> Path:
    return workspace.memory / "erasure-outcome.json"


def read_order(workspace: Workspace) -> Order | None:
    path = order_file(workspace)
    return Order.model_validate_json(path.read_bytes()) if path.exists() else None


def write_order(workspace: Workspace, order: Order) -> None:
    publish(order_file(workspace), order.model_dump_json().encode())


class Eraser:
    def __init__(self, order: Order, agent: str | None) -> None:
        self.ids, self.agent, self.time = order.ids, agent, order.time
        self.anchor_sets = [[]] if order.fingerprints else [anchors(text) for text in order.texts]
        marks = {text: fingerprint(text, _SALT) for text in order.texts}
        self._wordings = [Tombstones(marks.values(), _SALT)]
        self._wordings += [Tombstones([mark], salt) for salt, mark in order.fingerprints]
        self._excerpts = Tombstones(
            {mark for text in order.texts for mark in fragments(text, _SALT, EXCERPT_WORDS)}, _SALT
        )
        self._phrases = [
            _phrase(text)
            for text, mark in marks.items()
            if mark.words < MIN_WORDS and len(text) >= DISTINCTIVE_CHARACTERS
        ]

    def in_evidence(self, text: str) -> str:
        """What others said loses the whole wording only: a shared phrase is theirs too."""
        whole = [(start, stop) for each in self._wordings for _, start, stop in each.find(text)]
        return blank(text, [*whole, *self._short_wordings(text)])

    def in_derived(self, text: str) -> str:
        """Quotes, reasons and generated files also lose excerpts, even inside JSON strings."""
        if text.lstrip().startswith(("{", "[", '"')):
            try:
                value = json.loads(text)
            except (ValueError, RecursionError):
                pass
            else:
                erased = self._in_json(value)
                return text if erased == value else json.dumps(erased, ensure_ascii=False)
        return self._in_prose(text)

    def in_knowledge(self, log: KnowledgeLog) -> None:
        """One agent's erasure takes from the graph only what has lost its quote."""
        erase_from_log(log, self.in_derived if self.agent is None else str)

    def in_file(self, text: str) -> str:
        by_line = "\n".join(map(self.in_derived, text.split("\n")))
        return self.in_derived(by_line)

    def _in_json(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._in_json(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._in_json(item) for item in value]
        return self.in_derived(value) if isinstance(value, str) else value

    def _in_prose(self, text: str) -> str:
        # A path or an id is a key that something depends on, not an excerpt.
        is_prose = " " in text or not text.isascii()
        finders = [*self._wordings, self._excerpts] if is_prose else self._wordings
        spans = [
            (start, stop)
            for finder in finders
            for mark, start, stop in finder.find(text)
            if mark.words >= MIN_WORDS
        ]
        return blank(text, [*spans, *self._short_wordings(text)])

    def _short_wordings(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for phrase in self._phrases for match in phrase.finditer(text))


def _phrase(text: str) -> re.Pattern[str]:
    words = map(re.escape, text.rstrip(".!?。").split() or [text])
    return re.compile(r"(?<![A-Za-z0-9])" + r"\s+".join(words) + r"(?![A-Za-z0-9])", re.IGNORECASE)
