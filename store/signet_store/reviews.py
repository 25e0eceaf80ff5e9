"""A person's decisions on withheld text. They outlast any change of policy."""

from dataclasses import dataclass

from signet_store.database import Database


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
        return self._database.rows(
            "SELECT e.number, e.id, list_sort(list_distinct(flatten(list(p.withheld_for)))) "
            "FROM passages p JOIN evidence e ON e.number = p.evidence "
            "WHERE len(p.withheld_for) > 0 AND e.state IN ('active', 'superseded') "
            "GROUP BY e.number, e.id ORDER BY e.number DESC"
        )

    def _load(self) -> None:
        rows = self._database.rows("SELECT evidence, approved, reasons FROM reviews")
        self._by_evidence = {row[0]: Review(*row) for row in rows}
