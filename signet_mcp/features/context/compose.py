"""Sections of context, and fitting them into a cap while saying what was cut."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from signet_mcp.core.operation import Call
from signet_mcp.core.visibility import (
    RETIRED_ELSEWHERE,
    Viewer,
    agent_viewer,
    author_of,
    deliverable_text,
    is_colleagues,
    viewer_of,
    visible_rows,
)
from signet_mcp.features.capture.sessions import conversation_id
from signet_mcp.features.context.blocks import ManagedBlocks
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.outdated import outdated_note, wholly_outdated
from signet_mcp.features.recall.ranking import SearchEngine
from signet_mcp.features.rules.rulebook import Rulebook, RuleStatus
from signet_mcp.safety.framing import RECALLED, framed, size_of
from signet_mcp.templates import render
from signet_mcp.text import one_line
from signet_store.catalog import Mask
from signet_store.messages import MessageTable
from signet_store.records import Evidence

Spans = tuple[tuple[int, int], ...]


class Ref(NamedTuple):
    """What an item was made from. This is recorded, and its text never is."""

    id: str
    start: int = 0
    length: int = 0
    spans: Spans = ()
    note: str = ""


class Quote(NamedTuple):
    """A row that bears on a prompt: from `start` on, or only the sentences at `spans`."""

    row: int
    start: int
    spans: Spans = ()
    note: str = ""


class Item(NamedTuple):
    ref: Ref
    text: str


class Offer(NamedTuple):
    items: Sequence[Item] = ()
    # How many more there are, past any that could fit.
    more: int = 0
    degraded: Sequence[str] = ()


@dataclass(frozen=True)
class ContextParts:
    """The long-lived parts that sections read."""

    knowledge: KnowledgeBase
    engine: SearchEngine
    messages: MessageTable
    blocks: ManagedBlocks


@dataclass(frozen=True)
class Recipient:
    """Whom context is for. Sections see it under the store's lock."""

    call: Call
    parts: ContextParts
    cap: int
    session_key: str = ""
    # When the hook's process started, in seconds since 1970. None outside a hook.
    launched_at: float | None = None
    # What bears on the prompt, best first.
    matches: Sequence[Quote] = ()
    # What the user typed, and whether to ask the agent to save it as a rule.
    prompt: str = ""
    is_correction: bool = False
    # The ids that the session has had in this epoch.
    given: Collection[str] = ()
    # For a file, which any project and agent can read: global memory only, and nothing private.
    public: bool = False
    # For an instruction file: only what a person confirmed or stated.
    vouched: bool = False

    @cached_property
    def viewer(self) -> Viewer:
        call = self.call
        if self.public:
            return agent_viewer(call.store, call.caller.agent, []).without_colleagues()
        return viewer_of(call)

    @cached_property
    def colleagues_rows(self) -> Mask:
        return self.call.store.catalog.where("agent", *self.viewer.colleagues)

    @cached_property
    def rulebook(self) -> Rulebook:
        return Rulebook(self.parts.knowledge, self.viewer)

    @cached_property
    def retired_rows(self) -> Mask:
        """The evidence behind rules that were taken back or dismissed."""
        return self._rows_of("retired") & ~self._rows_of("active")

    @cached_property
    def rule_rows(self) -> Mask:
        """The evidence behind active and retired rules, which no other section should repeat."""
        return self._rows_of("retired") | self._rows_of("active")

    @cached_property
    def said_here(self) -> Mask:
        """The rows of the session that is asking, its subagents' included."""
        catalog = self.call.store.catalog
        own = conversation_id(self.call.caller.harness or "", self.session_key)
        threads = [n for n in catalog.labels["session"].names if n and n.startswith(own)]
        return catalog.where("session", *threads)

    def _rows_of(self, status: RuleStatus) -> Mask:
        rows = np.zeros(len(self.call.store.catalog.rows), np.bool_)
        rows[[row for rule in self.rulebook.with_status(status) for row in rule.rows]] = True
        return rows

    @cached_property
    def visible(self) -> Mask:
        return visible_rows(self.call.store.catalog, self.viewer)

    @cached_property
    def rows(self) -> Mask:
        """The evidence that may be shown here, and that holds today."""
        catalog, now = self.call.store.catalog, self.call.now.timestamp()
        rows = self.visible.copy()
        rows &= ~((catalog.rows["valid_until"] < now) | (catalog.rows["valid_from"] > now))
        rows &= ~wholly_outdated(self.parts.knowledge.graph(), catalog)
        if self.public:
            rows &= ~catalog.rows.flag("private")
        # A saved rule is given as a rule, which a file has no section for. A retired one is not.
        told = self.retired_rows if self.public else self.rule_rows
        rows &= ~(told & catalog.where("kind", "memory") & ~catalog.rows.flag("pinned"))
        rows[list(catalog.tags.get(RETIRED_ELSEWHERE, ()))] = False
        if self.vouched:
            rows &= catalog.where("origin", "person", "user")
        return rows


@dataclass(frozen=True)
class Section:
    name: str
    gather: Callable[[Recipient], Offer]
    # An item's text as it was given, or None if it has been forgotten or has changed.
    show_again: Callable[[Recipient, Ref], str | None]
    # The part of the cap that it has first call on. What is left goes to sections in order.
    share: float = 0.0
    # The most bytes that it takes of a session's attention, however much room there is.
    most: int | None = None
    # Its heading is `prompts/context/<name>.md`, and its frame `frame_<frame>.md` there.
    headed: bool = True
    frame: str = RECALLED


# Kept back for the notes on what is missing, with a frame of their own if need be.
NOTES_BYTES = 560


@dataclass
class Context:
    parts: list[tuple[Section, list[Item]]] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)
    degraded: list[str] = field(default_factory=list)

    def text(self) -> str:
        pieces = [(section.frame, _body(section, items)) for section, items in self.parts]
        pieces += [(RECALLED, note) for note in self.notes()]
        return "\n".join(
            framed("\n\n".join(body for _, body in group), frame)
            for frame, group in groupby(pieces, key=lambda piece: piece[0])
        )

    def bodies(self) -> list[str]:
        return [_body(section, items) for section, items in self.parts]

    def notes(self) -> list[str]:
        counts = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in self.left_out.items())
        codes = ", ".join(self.degraded)
        return [
            *([render("context/left_out", counts=counts)] if counts else []),
            *([render("context/degraded", codes=codes)] if codes else []),
        ]


def compose(sections: Sequence[Section], recipient: Recipient) -> Context:
    """Hold the store's lock."""
    offers = list(_offers(sections, recipient))
    fits = [
        _Fit(section, offer, None if recipient.public else section.most)
        for section, offer in offers
        if offer.items
    ]
    frames = [frame for frame, _ in groupby(fit.section.frame for fit in fits)]
    room = whole = recipient.cap - NOTES_BYTES - sum(size_of(framed("", each)) for each in frames)
    for fit in fits:
        room -= fit.grow(min(room, int(whole * fit.section.share)))
    for fit in fits:
        room -= fit.grow(room)
    return Context(
        parts=[(fit.section, fit.kept) for fit in fits if fit.kept],
        left_out={fit.section.name: fit.left_out for fit in fits if fit.left_out},
        degraded=[code for _, offer in offers for code in offer.degraded],
    )


def _offers(sections: Sequence[Section], recipient: Recipient) -> Iterator[tuple[Section, Offer]]:
    """An item belongs to the first section that offers it."""
    seen: set[str] = set()
    for section in sections:
        offer = section.gather(recipient)
        yield section, offer._replace(items=[i for i in offer.items if i.ref.id not in seen])
        seen.update(item.ref.id for item in offer.items)


class _Fit:
    def __init__(self, section: Section, offer: Offer, most: int | None) -> None:
        self._allowed = most or sys.maxsize
        self.section = section
        self.kept: list[Item] = []
        self._offer = offer

    @property
    def left_out(self) -> int:
        return len(self._offer.items) - len(self.kept) + self._offer.more

    def grow(self, room: int) -> int:
        """Keep as many more items as fit in `room`, in order. Returns the bytes that they take."""
        used, room = 0, min(room, self._allowed)
        for item in self._offer.items[len(self.kept) :]:
            cost = size_of(item.text if self.kept else _body(self.section, [item])) + 2
            if used + cost > room:
                break
            self.kept.append(item)
            used += cost
        self._allowed -= used
        return used


def _body(section: Section, items: Sequence[Item]) -> str:
    heading = [render(f"context/{section.name}")] if section.headed else []
    return "\n".join([*heading, *(item.text for item in items)])


def items_of(recipient: Recipient, rows: Iterable[int], length: int) -> list[Item]:
    return [item_of(recipient, row, length) for row in recipient.call.store.evidence.fetch(rows)]


def item_of(recipient: Recipient, evidence: Evidence, length: int, start: int = 0) -> Item:
    """On one line, so that stored text cannot pass for a heading or for another item."""
    start = start if len(evidence.content) > length else 0
    text = "…" * (start > 0) + one_line(
        deliverable_text(recipient.call.store, evidence, start), length
    )
    return Item(Ref(evidence.id, start, length), f"- [{_labels(recipient, evidence)}] {text}")


def quotation_of(recipient: Recipient, evidence: Evidence, spans: Spans, note: str) -> Item:
    """Some sentences of a row, with … where words between or after them are left out."""
    text, quoted = deliverable_text(recipient.call.store, evidence), ""
    for (start, stop), following in zip(spans, [*(s for s, _ in spans[1:]), None], strict=True):
        is_cut = any(map(str.isalpha, text[stop:following]))
        quoted += text[start:stop] + (" … " if is_cut else text[stop:following] or " ")
    labels = ", ".join(filter(None, [_labels(recipient, evidence), note]))
    line = f"- [{labels}] {' '.join(quoted.split())}"
    return Item(Ref(evidence.id, spans=spans, note=note), line)


def show_evidence(recipient: Recipient, ref: Ref) -> str | None:
    call = recipient.call
    evidence = call.store.evidence.find(ref.id)
    viewer = viewer_of(call, all_projects=True)
    visible = visible_rows(call.store.catalog, viewer, ("active", "superseded"))
    if evidence is None or not visible[evidence.number]:
        return None
    if ref.spans:
        return quotation_of(recipient, evidence, ref.spans, ref.note).text
    return item_of(recipient, evidence, ref.length, ref.start).text


def _labels(recipient: Recipient, evidence: Evidence) -> str:
    labels = [evidence.id, f"{evidence.occurred_at:%Y-%m-%d}"]
    if evidence.kind == "turn":
        labels.append(f"{evidence.speaker or evidence.role} in {evidence.harness}")
    if evidence.kind == "document" and evidence.locator:
        labels.append(evidence.locator)
    if evidence.valid_until:
        labels.append(f"until {evidence.valid_until:%Y-%m-%d}")
    store, reader = recipient.call.store, recipient.call.caller.agent
    if is_colleagues(store, reader, evidence):
        labels.append(f"by colleague {author_of(store, evidence)}")
    gone = store.catalog.missing.get(evidence.number, ())
    if names := ", ".join(name for name in gone if name in deliverable_text(store, evidence)):
        labels.append(render("context/missing", names=names))
    if note := outdated_note(recipient.parts.knowledge.graph(), evidence, reader):
        labels += ["partly outdated", note]
    return ", ".join(one_line(label, 120).replace("]", ")") for label in labels)
