"""Tombstones, which recognise forgotten wording without holding it, and review decisions."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta

from signet_store.database import Database, number_list
from signet_store.meta import Meta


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


@dataclass(frozen=True, eq=False)
class Standing:
    """The tombstones in force at one moment, by evidence id. Any change makes a new one."""

    by_evidence: dict[str, Tombstone]


class TombstoneTable:
    standing: Standing

    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self.salt = str(meta.get("salt"))
        self._load()

    def all(self) -> list[Tombstone]:
        """Lifted ones too."""
        names = [field.name for field in fields(Tombstone)]
        rows = self._database.rows(f"SELECT {', '.join(names)} FROM tombstones ORDER BY changed_at")
        return [Tombstone(**dict(zip(names, row, strict=True))) for row in rows]

    def save(self, tombstones: Sequence[Tombstone]) -> None:
        changed = {tombstone.evidence: tombstone for tombstone in tombstones}
        if not changed:
            return
        with self._database.transaction():
            self._database.on_rollback(self._load)
            # A change must count as the later one, even if the last was made on a faster clock.
            for evidence_id, earlier in self._database.rows(
                "SELECT evidence, changed_at FROM tombstones WHERE list_contains(?, evidence)",
                list(changed),
            ):
                at = max(changed[evidence_id].changed_at, earlier + timedelta(microseconds=1))
                changed[evidence_id] = replace(changed[evidence_id], changed_at=at)
            self._database.execute(
                "DELETE FROM tombstones WHERE list_contains(?, evidence)", list(changed)
            )
            self._database.insert("tombstones", [vars(each) for each in changed.values()])
            self._stand((self.standing.by_evidence | changed).values())

    def _load(self) -> None:
        self._stand(self.all())

    def _stand(self, tombstones: Iterable[Tombstone]) -> None:
        self.standing = Standing({each.evidence: each for each in tombstones if not each.lifted})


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
