"""Claims as they appear in replies, and the paging that listings share."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from pydantic import BaseModel
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import schema as args
from signet_mcp.core.feature import Line
from signet_mcp.core.operation import Call
from signet_mcp.core.projects import project_name, require_project
from signet_mcp.core.summary import REPLY_BUDGET
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.claims import Claim, Statement
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import Kind, Words
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.schema import Record, Reply, Request, Timestamp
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

    def parts(self) -> Line:
        labels = [self.kind, f"{self.time:%Y-%m-%d}", self.trust, self.speaker]
        labels += [self.harness, self.locator, f"noted by {self.noted_by}"]
        text = f'"{" ".join(self.quote.split())}"'
        return Line(text=text, id=self.source_ref, notes=", ".join(filter(None, labels)))

    def line(self) -> str:
        return self.parts().line()


def claim_record(store: Store, claim: Claim) -> ClaimRecord:
    words, said = claim.words, claim.best.said
    return ClaimRecord(
        **words.model_dump(exclude={"aliases", "to", "triggers", "corrected"}),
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


Item = TypeVar("Item")


class Scoped(Request):
    """Models are not told of these, since every listed argument costs tokens in every session."""

    project: SkipJsonSchema[args.Sentence | None] = None
    all_projects: SkipJsonSchema[bool] = False

    def view(self, call: Call, knowledge: KnowledgeBase) -> View:
        if self.project:
            require_project(call.store, call.caller.cwd, self.project)
        return view_of(call, knowledge, self.project, all_projects=self.all_projects)


class Paged(Scoped):
    offset: args.Offset = 0
    limit: SkipJsonSchema[args.Limit] = 50

    def page(
        self, items: Sequence[Item], record: Callable[[Item], BaseModel]
    ) -> tuple[list[Any], dict[str, Any]]:
        """As many records as fit in a reply, and the fields of its `Page`."""
        records, size = [], 0
        for item in items[self.offset : self.offset + self.limit]:
            records.append(record(item))
            if (size := size + len(records[-1].model_dump_json(exclude_none=True))) > REPLY_BUDGET:
                break
        stop = self.offset + len(records)
        return records, {"total": len(items), "next_offset": stop if stop < len(items) else None}


class Page(Reply):
    total: int
    next_offset: int | None

    def lines(self) -> list[str]:
        raise NotImplementedError

    def text(self) -> str:
        more = f"There are {self.total} in all: ask again with offset {self.next_offset}."
        return "\n".join([*(self.lines() or ["None."]), *([more] if self.next_offset else [])])


def require_entities(view: View, name: str) -> set[str]:
    if entities := view.entities_named(name):
        return entities
    near = dict.fromkeys(claim.words.entity for claim in view.related([name], 20))
    hint = f"Try {', '.join(map(repr, list(near)[:3]))}, or list" if near else "List"
    raise SignetError(f"There is no entity {name!r} here. {hint} them with the knowledge tree.")
