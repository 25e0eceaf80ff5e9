"""What is kept of forgotten wording: enough to recognise it, and none of its text."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from datetime import datetime

from signet_store.database import Database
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
    laid_at: datetime
    erased: bool = False  # Its wording is blanked on arrival, rather than stored and withheld.


@dataclass(frozen=True, eq=False)
class Standing:
    """The tombstones at one moment, by evidence id. Any change makes a new one."""

    by_evidence: dict[str, Tombstone]


class TombstoneTable:
    standing: Standing

    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self.salt = str(meta.get("salt"))
        self._load()

    def save(self, tombstones: Sequence[Tombstone]) -> None:
        with self._database.transaction():
            self.remove([tombstone.evidence for tombstone in tombstones])
            self._database.insert("tombstones", [vars(tombstone) for tombstone in tombstones])
            self.standing = Standing(
                self.standing.by_evidence | {each.evidence: each for each in tombstones}
            )

    def remove(self, evidence_ids: Sequence[str]) -> None:
        self._database.on_rollback(self._load)
        if gone := self.standing.by_evidence.keys() & evidence_ids:
            self._database.execute(
                "DELETE FROM tombstones WHERE list_contains(?, evidence)", list(gone)
            )
            kept = {k: v for k, v in self.standing.by_evidence.items() if k not in gone}
            self.standing = Standing(kept)

    def _load(self) -> None:
        names = [field.name for field in fields(Tombstone)]
        rows = self._database.rows(f"SELECT {', '.join(names)} FROM tombstones ORDER BY laid_at")
        tombstones = (Tombstone(**dict(zip(names, row, strict=True))) for row in rows)
        self.standing = Standing({tombstone.evidence: tombstone for tombstone in tombstones})
