"""What became of each thing in an import."""

from dataclasses import dataclass, field
from typing import Any

from signet_mcp.leader.client import Answer

MOST_LINES = 50


@dataclass
class ImportTally:
    dry_run: bool
    imported: int = 0
    duplicate: int = 0
    withheld: int = 0
    scrubbed: int = 0
    rejections: list[dict[str, Any]] = field(default_factory=list)

    def reject(self, place: str, cause: str) -> None:
        numbers = [int(word) for word in place.split() if word.isdigit()]
        line = {"line": numbers[0]} if "line " in place and numbers else {}
        self.rejections.append({"place": place, **line, "cause": cause})

    def count(self, place: str, outcome: dict[str, Any]) -> None:
        """`outcome` is a `RecordOutcome`, as the leader sent it."""
        if outcome["status"] == "rejected":
            self.reject(place, outcome["cause"])
        self.imported += outcome["status"] == "imported"
        self.duplicate += outcome["status"] == "duplicate"
        self.withheld += outcome.get("withheld", False)
        self.scrubbed += outcome.get("scrubbed", False)

    def answer(self) -> Answer:
        rejected = len(self.rejections)
        lines = [f"Rejected {each['place']}: {each['cause']}" for each in self.rejections]
        if rejected > MOST_LINES:
            lines[MOST_LINES:] = [f"…and {rejected - MOST_LINES:,} more, which --json lists."]
        if self.scrubbed:
            lines.append(f"Credentials or private spans were removed from {self.scrubbed:,}.")
        if self.withheld:
            lines.append(f"{self.withheld:,} withheld from models: see `signet review list`.")
        counts = f"{self.imported:,} imported, {self.duplicate:,} duplicate, {rejected:,} rejected"
        lines.append(f"Dry run, nothing was written: {counts}" if self.dry_run else counts)
        return Answer(vars(self) | {"rejected": rejected}, "\n".join(lines))
