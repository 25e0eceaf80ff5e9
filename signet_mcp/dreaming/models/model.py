"""All that a dreamer needs of a language model."""

from dataclasses import dataclass
from typing import Any, Protocol

from signet_mcp.dreaming.dreamer import Flaw

Json = dict[str, Any]


@dataclass(frozen=True)
class Question:
    system: str
    request: str
    schema: Json


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int | None  # In and out, if the provider says.
    flaw: Flaw | None = None


class Model(Protocol):
    def ask(self, question: Question) -> Answer:
        """One request, with no tools. Raises Outage, or Lost if it may have been charged."""


def tokens_in(usage: object, *names: str) -> int | None:
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and count > 0) or None
