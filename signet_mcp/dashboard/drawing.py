"""Where things go in the drawn neighbourhood of an entity."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

WIDTH, HEIGHT = 720, 300
MOST_NEIGHBOURS = 12
NAME_CHARACTERS = 20


@dataclass(frozen=True)
class Neighbour:
    name: str
    relation: str
    is_outgoing: bool
    x: float
    y: float

    @property
    def label(self) -> str:
        is_short = len(self.name) <= NAME_CHARACTERS
        return self.name if is_short else f"{self.name[: NAME_CHARACTERS - 1]}…"


def neighbours_of(names: Sequence[str], links: Sequence[Mapping[str, Any]]) -> list[Neighbour]:
    """Evenly around an ellipse whose centre, the entity itself, is at the origin."""
    own = {name.casefold() for name in names}
    ends = {}
    for link in links:
        is_outgoing = link["entity"].casefold() in own
        ends[link["to"] if is_outgoing else link["entity"]] = (link["value"], is_outgoing)
    shown = list(ends.items())[:MOST_NEIGHBOURS]
    angles = (2 * math.pi * (n + 0.5) / len(shown) - math.pi / 2 for n in range(len(shown)))
    return [
        Neighbour(name, *end, round(0.38 * WIDTH * math.cos(a)), round(0.42 * HEIGHT * math.sin(a)))
        for (name, end), a in zip(shown, angles, strict=True)
    ]
