"""Tombstones, which recognise forgotten wording without holding it, and review decisions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta

from signet_store.database import Database, number_list
from signet_store.meta import Meta

TICK = timedelta(microseconds=1)


@dataclass(frozen=True, kw_only=True)
class Tombstone:
    evidence: str  # The id of the row that was forgotten.
    salt: str
    words: int
    digest: str
    probe: int
    agent: str
    project: str | None  # None covers every project.
    changed_at: datetime
    lifted: bool = False  # Kept, so that another machine's older copy cannot lay it again.
    erased: bool = False  # Its wording is blanked on arrival, rather than stored and withheld.
    confined: bool = False  # The erasure reaches only the rows of `agent`.

    def merged_with(self, other: "Tombstone") -> "Tombstone":
        """What two machines' copies come to, in whichever order they meet.

        An erasure outranks any forget or recovery, and only a person who knew of it can lift it.
        """
        winner = max(self, other, key=_rank)
        latest = max(self.changed_at, other.changed_at)
        # Dated last, so that a release that only compares times comes to the same result.
        return winner if winner.changed_at == latest else replace(winner, changed_at=latest + TICK)


def _rank(tombstone: Tombstone) -> tuple[bool, bool, datetime, bool]:
    # An older release sends a copy back without `confined`, which must not widen the erasure.
    is_final = tombstone.erased and tombstone.lifted
    return tombstone.erased, is_final, tombstone.changed_at, tombstone.confined


@dataclass(frozen=True, eq=False)
class Standing:
    """The tombstones in force at one moment, by evidence id. Any change makes a new one."""

    by_evidence: dict[str, Tombstone]


class TombstoneTable:
    standing: Standing

    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self.salt = str(meta.get("salt"))
        # The id of each tombstone as it is loaded or saved. It only grows, so whatever is derived
        # from the table can follow it from a position instead of being rebuilt.
        self.journal: list[str] = []
        self._load()

    def all(self) -> list[Tombstone]:
        """Lifted ones too."""
        return list(self._by_evidence.values())

    def find(self, evidence_id: str) -> Tombstone | None:
        """A lifted one too."""
        return self._by_evidence.get(evidence_id)

    def save(self, tombstones: Sequence[Tombstone]) -> None:
        changed = {tombstone.evidence: tombstone for tombstone in tombstones}
        if not changed:
            return
        with self._database.transaction():
            self._database.on_rollback(self._load)
            replaced = [known for each in changed if (known := self.find(each))]
            # A change must count as the later one, even if the last was made on a faster clock.
            for known in replaced:
                at = max(changed[known.evidence].changed_at, known.changed_at + TICK)
                changed[known.evidence] = replace(changed[known.evidence], changed_at=at)
            if replaced:
                self._database.execute(
                    "DELETE FROM tombstones "
                    "WHERE evidence IN (SELECT unnest(string_split(?, ' ')))",
                    " ".join(known.evidence for known in replaced),
                )
            self._database.insert("tombstones", [vars(each) for each in changed.values()])
            self._by_evidence |= changed
            self._publish(self.standing.by_evidence, changed)

    def _load(self) -> None:
        names = [field.name for field in fields(Tombstone)]
        rows = self._database.rows(f"SELECT {', '.join(names)} FROM tombstones ORDER BY changed_at")
        self._by_evidence = {
            row[0]: Tombstone(**dict(zip(names, row, strict=True))) for row in rows
        }
        self._publish({}, self._by_evidence)

    def _publish(self, before: dict[str, Tombstone], changed: dict[str, Tombstone]) -> None:
        standing = before | changed
        for each in changed.values():
            if each.lifted:
                del standing[each.evidence]
        # Intake reads without the lock: whoever sees the new standing must find it in the journal.
        self.journal += changed
        self.standing = Standing(standing)


@dataclass(frozen=True)
class Review:
    evidence: str
    approved: bool
    reasons: list[str]  # Those that the person saw. A new one needs a new decision.


class Reviews:
    def __init__(self, database: Database) -> None:
        self._database = database
        # Rows whose withholding this process has checked against the policy that it runs.
        self.rechecked: set[int] = set()
        self._load()

    def find(self, evidence_id: str) -> Review | None:
        return self._by_evidence.get(evidence_id)

    def save(self, review: Review) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)", *vars(review).values()
        )
        self._database.on_rollback(self._load)
        self._by_evidence[review.evidence] = review

    def withheld(self) -> list[tuple[int, str, list[str]]]:
        """The number, id and reasons of each readable row with a withheld passage, newest first."""
        # Not a join: in DuckDB 2.0.1 that leaks memory on each run that finds nothing withheld.
        reasons: dict[int, set[str]] = defaultdict(set)
        with self._database.lock:
            for number, withheld_for in self._database.rows(
                "SELECT evidence, withheld_for FROM passages WHERE len(withheld_for) > 0"
            ):
                reasons[number].update(withheld_for)
            if not reasons:
                return []
            readable = self._database.rows(
                f"SELECT number, id FROM evidence WHERE number IN {number_list(reasons)} "
                "AND state IN ('active', 'superseded') ORDER BY number DESC"
            )
        return [(number, evidence_id, sorted(reasons[number])) for number, evidence_id in readable]

    def _load(self) -> None:
        rows = self._database.rows("SELECT evidence, approved, reasons FROM reviews")
        self._by_evidence = {row[0]: Review(*row) for row in rows}
