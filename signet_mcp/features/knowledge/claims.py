"""From the logged statements about a slot to its claims, whatever order they arrived in."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple, get_args

from signet_mcp.features.knowledge.log import (
    REPLACING,
    Kind,
    LogEntry,
    Said,
    Scope,
    Standing,
    Trust,
    Words,
    as_id,
)
from signet_mcp.features.knowledge.support import content_terms, is_negative
from signet_mcp.schema import CLAIM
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
    is_in_text: bool = True  # A structured fact's value need not be.
    # The rest follows the evidence's state, and later entries.
    life: Life = "live"
    # It quotes a turn that a second reading replaced, since the user had not typed all of it.
    miscredited: bool = False
    pinned: bool = False
    approved_at: float | None = None
    rejected: bool = False
    archived: bool = False
    verdict: Literal["forget", "recover", "lift"] | None = None

    @property
    def is_pending(self) -> bool:
        return self.said.held is not None and self.approved_at is None and not self.rejected

    @property
    def is_void(self) -> bool:
        return self.miscredited and self.approved_at is None

    @property
    def is_accepted(self) -> bool:
        return not (self.is_pending or self.rejected or self.is_void)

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
        self.miscredited = any(
            (catalog.label("kind", row), catalog.label("state", row)) == ("turn", "superseded")
            for row in self.rows
        )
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
    value = (said.words.to or said.words.value).casefold()
    is_in_text = bool(passages) or any(value in text.content.casefold() for text in cited)
    return Statement(entry, said, standing, rows, passages, share, is_in_text)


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


ClaimStatus = Literal["active", "superseded", "scheduled", "expired", "archived"]


class Slot(NamedTuple):
    """Only values of one slot can supersede or contradict each other."""

    scope: Scope
    entity: str
    key: str


@dataclass(slots=True, eq=False)
class Claim:
    """One value of a slot. Links, assertions and entities' types are claims of their own kinds."""

    id: str
    slot: Slot
    kind: Kind
    words: Words
    status: ClaimStatus
    statements: list[Statement]  # Those that can be read, oldest first.
    current: list[Statement]  # Those that keep it active.
    # The most trusted of the statements that it rests on, and of those the newest.
    best: Statement
    rivals: list["Claim"] = field(default_factory=list)
    lost_to: "Claim | None" = None  # The rival that a person confirmed.

    @property
    def earned_trust(self) -> Trust:
        return self.best.trust

    @property
    def trust(self) -> Trust | Literal["disputed"]:
        """A contradiction disputes it, unless it is confirmed or its rivals are mere hearsay."""
        own, theirs = self.earned_trust, {rival.earned_trust for rival in self.rivals}
        if own != "unverified":
            theirs.discard("unverified")
        return "disputed" if theirs and (own != "confirmed" or own in theirs) else own

    @property
    def time(self) -> float:
        return (self.current or self.statements)[-1].standing.said_at

    @property
    def is_protected(self) -> bool:
        return any(statement.is_protected for statement in self.current)

    @property
    def sentence(self) -> str:
        return self.words.sentence(self.kind)


def resolve(slot: Slot, statements: Collection[Statement], now: float) -> list[Claim]:
    """The slot's values that can still be shown, oldest first."""
    # Forgetting covers the value, even if the statement that it named is not accepted.
    forgotten = {s.said.address.value for s in statements if s.verdict == "forget"}
    accepted = sorted((s for s in statements if s.is_accepted), key=lambda s: s.order)
    by_value: defaultdict[str, list[Statement]] = defaultdict(list)
    for statement in accepted:
        if statement.said.address.value not in forgotten:
            by_value[statement.said.address.value].append(statement)
    runs = _unreplaced(accepted, now)
    claims = [_claim(slot, said, runs.get(value, []), now) for value, said in by_value.items()]
    shown = [claim for claim in claims if claim]
    _find_rivals([claim for claim in shown if claim.status == "active"])
    return shown


def dismissed(statements: Collection[Statement], claims: Sequence[Claim]) -> list[Statement]:
    """Those whose evidence still says a value that was forgotten or rejected."""
    forgotten = {s.said.address.value for s in statements if s.verdict == "forget"}
    believed = {claim.best.said.address.value for claim in claims if claim.current}
    return [
        each
        for each in statements
        # An unsupported proposal is its dreamer's mistake, and none of its evidence's.
        if each.life == "live" and each.said.held != "unsupported"
        if each.said.words and not each.said.words.is_rule
        if each.said.address.value in forgotten
        or (each.rejected and each.said.address.value not in believed)
    ]


def replaces(newer: Statement, older: Statement) -> bool:
    """Whether `newer` means to take the place of `older`."""
    address, old_value = newer.said.address, older.said.address.value
    return (
        newer.said.operation in REPLACING
        and address.value != old_value
        and address.replaces in (None, old_value)
        and newer.order > older.order
    )


def tombstone(statements: Sequence[Statement]) -> Statement | None:
    """Of all that was said of one value, the statement whose forgetting forbids saying it again."""
    if forgotten := [s for s in statements if s.verdict == "forget"]:
        return forgotten[0]
    if any(s.is_readable and s.is_accepted for s in statements):
        return None
    lost = (s for s in statements if s.life in ("forgotten", "gone") and s.said.tombstone)
    return next((s for s in lost if s.verdict != "lift"), None)


def _unreplaced(ordered: Sequence[Statement], now: float) -> dict[str, list[Statement]]:
    """A statement that is gone still replaces, so forgetting it revives nothing."""
    runs: dict[str, list[Statement]] = {}
    for statement in ordered:
        if statement.starts > now:
            continue
        is_history = statement.ends < statement.standing.said_at
        if statement.said.operation in REPLACING and statement.trust != "unverified":
            runs = {v: run for v, run in runs.items() if is_history or _survives(run, statement)}
        runs.setdefault(statement.said.address.value, []).append(statement)
    return runs


def _survives(run: Sequence[Statement], newer: Statement) -> bool:
    if not replaces(newer, run[0]):
        return True
    return newer.trust != "confirmed" and any(statement.is_protected for statement in run)


def _claim(slot: Slot, said: list[Statement], run: list[Statement], now: float) -> Claim | None:
    readable = [statement for statement in said if statement.is_readable]
    if not readable:
        return None
    first = min(said, key=lambda statement: statement.entry.order)
    current = [statement for statement in run if statement.holds and statement.ends >= now]
    best = max(reversed(current or readable), key=lambda statement: TRUSTS.index(statement.trust))
    assert best.said.words is not None
    status = "active" if current else _why_inactive(readable[-1], run, now)
    claim_id = as_id(CLAIM, first.entry.id)
    return Claim(claim_id, slot, best.said.kind, best.said.words, status, readable, current, best)


def _why_inactive(latest: Statement, run: list[Statement], now: float) -> ClaimStatus:
    if latest.archived:
        return "archived"
    if latest.holds and latest.starts > now:
        return "scheduled"
    return "expired" if latest.holds and latest in run else "superseded"


def _find_rivals(active: Sequence[Claim]) -> None:
    pairs = _opposites(active)
    replacing = [c for c in active if any(s.said.operation in REPLACING for s in c.current)]
    for one in replacing:
        pairs += [(one, c) for c in active if any(replaces(s, c.current[0]) for s in one.current)]
    both_ways = [*pairs, *((other, one) for one, other in pairs)]
    for winner, loser in [pair for pair in both_ways if _was_chosen_over(*pair)]:
        loser.status, loser.current, loser.lost_to = "superseded", [], winner
    for one, other in both_ways:
        if one.current and other.current and other not in one.rivals:
            one.rivals.append(other)


def _was_chosen_over(one: Claim, other: Claim) -> bool:
    """Whether a person confirmed it after the last word for its rival."""
    confirmed = max((s.approved_at or float("-inf")) for s in one.current)
    return confirmed > max(s.order[0] for s in other.current)


def _opposites(active: Sequence[Claim]) -> list[tuple[Claim, Claim]]:
    """Values that stand side by side, yet differ only by a "not"."""
    if len(active) < 2 or not any(is_negative(claim.words.value) for claim in active):
        return []
    alike: defaultdict[frozenset[str], list[Claim]] = defaultdict(list)
    for claim in active:
        alike[frozenset(content_terms(claim.words.value))].append(claim)
    return [
        (one, other)
        for claims in alike.values()
        for one, other in combinations(claims, 2)
        if is_negative(one.words.value) != is_negative(other.words.value)
    ]
