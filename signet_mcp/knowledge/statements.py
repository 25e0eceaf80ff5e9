"""A logged content operation, tied to the evidence that it quotes."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from signet_mcp.knowledge.entries import LogEntry, Said, Scope, Standing, Trust
from signet_store.catalog import Catalog
from signet_store.knowledge_log import CitedText

TRUSTS: tuple[Trust, ...] = get_args(Trust)
_TRUST_OF: dict[str | None, Trust] = {"person": "confirmed", "user": "stated", "agent": "reported"}

# The state of a statement's evidence. `corrected` has been superseded; `gone` has lost its text.
Life = Literal["live", "corrected", "withheld", "forgotten", "gone"]


@dataclass(slots=True, eq=False)
class Statement:
    entry: LogEntry
    said: Said
    standing: Standing
    rows: Sequence[int] = ()
    passages: Sequence[int] = ()
    # How much of its evidence it quotes. A structured fact stands for its whole memory.
    share: float = 1.0
    # The rest follows the evidence's state, and later entries.
    life: Life = "live"
    pinned: bool = False
    approved_at: float | None = None
    rejected: bool = False
    archived: bool = False
    verdict: Literal["forget", "recover", "lift"] | None = None

    @property
    def is_pending(self) -> bool:
        return self.said.held is not None and self.approved_at is None and not self.rejected

    @property
    def is_accepted(self) -> bool:
        return not (self.is_pending or self.rejected)

    @property
    def is_readable(self) -> bool:
        return self.life in ("live", "corrected") and self.verdict != "forget"

    @property
    def holds(self) -> bool:
        """A person's approval outlasts a correction of the evidence."""
        vouched = self.life == "live" or self.approved_at is not None
        return self.is_readable and vouched and not self.archived

    @property
    def trust(self) -> Trust:
        return self.standing.trust if self.approved_at is None else "confirmed"

    @property
    def is_protected(self) -> bool:
        return self.holds and (self.pinned or self.trust == "confirmed")

    @property
    def starts(self) -> float:
        return self.said.valid_from.timestamp() if self.said.valid_from else float("-inf")

    @property
    def ends(self) -> float:
        return self.said.valid_until.timestamp() if self.said.valid_until else float("inf")

    @property
    def order(self) -> tuple[float, float, tuple[float, str]]:
        """Which of two is the newer: by the evidence's own time, or a person's later word."""
        time = max(self.standing.said_at, self.starts, self.approved_at or float("-inf"))
        return time, self.standing.recorded_at, self.entry.order

    def follow_evidence(self, catalog: Catalog) -> None:
        states = {catalog.label("state", row) for row in self.rows}
        self.pinned = any(catalog.rows["pinned"][row] for row in self.rows)
        if self.said.words is None or "purged" in states or not self.rows:
            self.life = "gone"
        elif "forgotten" in states:
            self.life = "forgotten"
        elif any(catalog.rows["withheld"][row] for row in self.rows) or any(
            catalog.passages["withheld"][passage] for passage in self.passages
        ):
            self.life = "withheld"
        else:
            self.life = "corrected" if "superseded" in states else "live"


def bind(
    catalog: Catalog, entry: LogEntry, said: Said, texts: Mapping[str, CitedText]
) -> Statement | None:
    """None while its evidence is missing, or does not say what it quotes."""
    cited = [texts[quote.evidence] for quote in said.quotes if quote.evidence in texts]
    rows = [text.number for text in cited]
    is_complete = len(cited) == len(said.quotes)
    standing = standing_of(catalog, cited) if is_complete else said.standing
    if standing is None:
        return None
    if said.words is None or any(catalog.label("state", row) == "purged" for row in rows):
        return Statement(entry, said, standing, rows if is_complete else ())
    places = [locate(catalog, text, q.text) for text, q in zip(cited, said.quotes, strict=False)]
    if not is_complete or None in places:
        return None
    passages = [number for place in places for number in place or ()]
    quoted = sum(len(quote.text) for quote in said.quotes)
    share = quoted / sum(len(text.content) for text in cited) if passages else 1.0
    return Statement(entry, said, standing, rows, passages, share)


def standing_of(catalog: Catalog, cited: Sequence[CitedText]) -> Standing | None:
    """The narrowest scope, least trust and earliest time; None if no scope holds them all."""
    rows = [text.number for text in cited]
    agents = {catalog.label("agent", row) for row in rows}
    projects = {catalog.label("project", row) for row in rows} - {None}
    if len(agents) > 1 or len(projects) > 1:
        return None
    private = any(catalog.rows["private"][row] for row in rows)
    trusts = [_TRUST_OF.get(catalog.label("origin", row), "unverified") for row in rows]
    recorded_at = min(text.recorded_at for text in cited)
    return Standing(
        scope=Scope(str(agents.pop()), next(iter(projects), None), private),
        trust=min(trusts, key=TRUSTS.index),
        # Never in the future, or one wrong date would outrank everything said until then.
        said_at=min(recorded_at, *(float(catalog.rows["occurred_at"][row]) for row in rows)),
        recorded_at=recorded_at,
    )


def fact_quote(fact: Mapping[str, str]) -> str:
    """How one fact of a memory's `structured` list is quoted: as `memory_get` shows it."""
    names = ("entity", "aspect", "group", "claim", "value")
    return " / ".join(filter(None, map(fact.get, names)))


def locate(catalog: Catalog, text: CitedText, quote: str) -> list[int] | None:
    """The passages that a quote lies in (none, for a structured fact), or None if it is absent."""
    if quote and (start := text.content.find(quote)) >= 0:
        own, passages = catalog.passages_of(text.number), catalog.passages
        return [
            number
            for number in range(own.start, own.stop)
            if passages["start"][number] < start + len(quote) and start < passages["stop"][number]
        ]
    return [] if is_quoted(text, quote) else None


def is_quoted(text: CitedText, quote: str) -> bool:
    facts = json.loads(text.structured or "[]")
    return bool(quote) and (quote in text.content or quote in map(fact_quote, facts))
