"""From all that was said about one slot to what is believed. Pure, and blind to arrival order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Literal, NamedTuple

from signet_mcp.knowledge.entries import REPLACING, Kind, Scope, Trust, Words
from signet_mcp.knowledge.names import CLAIM, as_id
from signet_mcp.knowledge.statements import TRUSTS, Statement
from signet_mcp.knowledge.support import content_terms, is_negative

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


def resolve(slot: Slot, statements: Iterable[Statement], now: float) -> list[Claim]:
    """The slot's values that can still be shown, oldest first."""
    accepted = sorted((s for s in statements if s.is_accepted), key=lambda s: s.order)
    by_value: defaultdict[str, list[Statement]] = defaultdict(list)
    for statement in accepted:
        by_value[statement.said.address.value].append(statement)
    runs = _unreplaced(accepted, now)
    claims = [_claim(slot, said, runs.get(value, []), now) for value, said in by_value.items()]
    shown = [claim for claim in claims if claim]
    _find_rivals([claim for claim in shown if claim.status == "active"])
    return shown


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
    if not readable or any(statement.verdict == "forget" for statement in said):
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
    for one, other in pairs:
        if other not in one.rivals:
            one.rivals.append(other)
            other.rivals.append(one)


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
