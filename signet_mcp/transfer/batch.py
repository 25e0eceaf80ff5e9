"""A batch of things to import, and what became of each."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

from pydantic import Field

from signet_mcp.memory.intake import Admission
from signet_mcp.operation import Access, Record, Reply, Request
from signet_mcp.text import counted
from signet_store.store import Store


class RecordBatch(Request):
    records: list[dict[str, Any]] = Field(max_length=1000)
    dry_run: bool = False

    def access(self) -> Access:
        return "read" if self.dry_run else "write"


@contextmanager
def rehearsal(store: Store) -> Iterator[None]:
    """A dry run does the real thing and rolls it back, so it cannot report otherwise."""
    with suppress(_Rehearsed), store.transaction():
        yield
        raise _Rehearsed


class _Rehearsed(Exception):
    pass


class RecordOutcome(Record):
    # `noted` is for the records of a log that are not evidence, and go uncounted.
    status: Literal["imported", "duplicate", "rejected", "noted"]
    id: str | None = None
    cause: str | None = None
    withheld: bool | None = None
    scrubbed: bool | None = None

    @classmethod
    def imported(cls, admission: Admission) -> "RecordOutcome":
        return cls(
            status="imported",
            id=admission.entry.evidence.id,
            withheld=bool(admission.entry.withheld_for) or None,
            scrubbed=bool(admission.removed) or None,
        )


class Outcomes(Reply):
    outcomes: list[RecordOutcome]

    def text(self) -> str:
        return counted(len(self.outcomes), "record")
