"""Claims as they appear in replies."""

from datetime import UTC, datetime

from signet_mcp.arguments import Timestamp
from signet_mcp.knowledge.claims import Claim
from signet_mcp.knowledge.entries import Kind, Words
from signet_mcp.knowledge.statements import Statement
from signet_mcp.operation import Record
from signet_mcp.scope.projects import project_name
from signet_mcp.text import unbroken
from signet_store.store import Store

MOST_RIVALS = 5


class ClaimRecord(Record):
    id: str
    entity: str
    aspect: str
    group: str
    claim: str
    value: str
    status: str
    trust: str
    time: Timestamp
    project: str | None = None
    valid_from: Timestamp | None = None
    valid_until: Timestamp | None = None
    rivals: list[str]
    # A link, an assertion or an entity's type.
    kind: Kind | None = None
    to: str | None = None

    def labels(self) -> str:
        labels = [
            self.id,
            self.trust,
            self.status if self.status != "active" else None,
            f"{self.time:%Y-%m-%d}",
            self.project or "global",
            f"valid from {self.valid_from:%Y-%m-%d}" if self.valid_from else None,
            f"valid until {self.valid_until:%Y-%m-%d}" if self.valid_until else None,
            f"contradicts {' and '.join(self.rivals)}" if self.rivals else None,
        ]
        return ", ".join(filter(None, labels))

    def line(self) -> str:
        words = Words(**self.model_dump(include=set(Words.model_fields), exclude_none=True))
        return unbroken(f"{words.sentence(self.kind or 'claim')} ({self.labels()})")


class QuoteRecord(Record):
    source_ref: str
    quote: str
    kind: str
    time: Timestamp
    trust: str
    speaker: str | None = None
    harness: str | None = None
    session_key: str | None = None
    locator: str | None = None
    noted_by: str

    def line(self) -> str:
        labels = [self.source_ref, self.kind, f"{self.time:%Y-%m-%d}", self.trust, self.speaker]
        labels += [self.harness, self.locator, f"noted by {self.noted_by}"]
        return unbroken(f'"{" ".join(self.quote.split())}" ({", ".join(filter(None, labels))})')


def claim_record(store: Store, claim: Claim) -> ClaimRecord:
    words, said = claim.words, claim.best.said
    return ClaimRecord(
        **words.model_dump(exclude={"aliases", "to"}),
        id=claim.id,
        status=claim.status,
        trust=claim.trust,
        time=moment(claim.time),
        project=project_name(store, claim.slot.scope.project),
        valid_from=said.valid_from,
        valid_until=said.valid_until,
        rivals=sorted(rival.id for rival in claim.rivals)[:MOST_RIVALS],
        kind=None if claim.kind == "claim" else claim.kind,
        to=words.to or None,
    )


def quote_records(store: Store, statement: Statement) -> list[QuoteRecord]:
    return [
        QuoteRecord(
            source_ref=row.id,
            quote=quote.text,
            kind=row.kind,
            time=row.occurred_at,
            trust=statement.trust,
            speaker=row.speaker or row.role,
            harness=row.harness,
            session_key=row.session_key,
            locator=row.locator,
            noted_by=statement.said.by,
        )
        for quote, row in zip(
            statement.said.quotes, store.evidence.fetch(statement.rows), strict=True
        )
    ]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
