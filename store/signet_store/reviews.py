"""A person's decisions on withheld text. They outlast any change of policy."""

from collections import defaultdict
from dataclasses import dataclass

from signet_store.database import Database, number_list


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
