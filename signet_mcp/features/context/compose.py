"""Fitting sections into a cap, and saying what was cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from signet_mcp.context.framing import RECALLED, framed, size_of
from signet_mcp.context.section import Item, Offer, Scene, Section
from signet_mcp.templates import render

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


def compose(sections: Sequence[Section], scene: Scene) -> Context:
    """Hold the store's lock."""
    offers = list(_offers(sections, scene))
    fits = [_Fit(section, offer) for section, offer in offers if offer.items]
    frames = [frame for frame, _ in groupby(fit.section.frame for fit in fits)]
    room = whole = scene.cap - NOTES_BYTES - sum(size_of(framed("", each)) for each in frames)
    for fit in fits:
        room -= fit.grow(min(room, int(whole * fit.section.share)))
    for fit in fits:
        room -= fit.grow(room)
    return Context(
        parts=[(fit.section, fit.kept) for fit in fits if fit.kept],
        left_out={fit.section.name: fit.left_out for fit in fits if fit.left_out},
        degraded=[code for _, offer in offers for code in offer.degraded],
    )


def _offers(sections: Sequence[Section], scene: Scene) -> Iterator[tuple[Section, Offer]]:
    """An item belongs to the first section that offers it."""
    seen: set[str] = set()
    for section in sections:
        offer = section.gather(scene)
        yield section, offer._replace(items=[i for i in offer.items if i.ref.id not in seen])
        seen.update(item.ref.id for item in offer.items)


class _Fit:
    def __init__(self, section: Section, offer: Offer) -> None:
        self.section = section
        self.kept: list[Item] = []
        self._offer = offer

    @property
    def left_out(self) -> int:
        return len(self._offer.items) - len(self.kept) + self._offer.more

    def grow(self, room: int) -> int:
        """Keep as many more items as fit in `room`, in order. Returns the bytes that they take."""
        used = 0
        for item in self._offer.items[len(self.kept) :]:
            cost = size_of(item.text if self.kept else _body(self.section, [item])) + 2
            if used + cost > room:
                break
            self.kept.append(item)
            used += cost
        return used


def _body(section: Section, items: Sequence[Item]) -> str:
    heading = [render(f"context/{section.name}")] if section.headed else []
    return "\n".join([*heading, *(item.text for item in items)])
