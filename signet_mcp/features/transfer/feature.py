"""The operations behind `export`, and behind importing what it wrote."""

from typing import Any, get_args

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.erasure.adopting import step_down_to_erase
from signet_mcp.operation import Call, Record, Reply, Request, operation
from signet_mcp.text import counted
from signet_mcp.transfer.batch import Outcomes, RecordBatch, RecordOutcome
from signet_mcp.transfer.log.incoming import Incoming
from signet_mcp.transfer.log.outgoing import Outgoing
from signet_mcp.transfer.log.twins import merge_twins
from signet_store.records import Kind


class ExportRequest(Request):
    feed: args.Offset = 0
    position: args.Offset = 0


class Cursor(Record):
    feed: int
    position: int


class ExportPage(Reply):
    records: list[dict[str, Any]] = Field(default_factory=list)
    next: Cursor | None = None

    def text(self) -> str:
        return counted(len(self.records), "record")


@operation("log_export", "read")
def export_log(call: Call, request: ExportRequest) -> ExportPage:
    feeds = list(Outgoing(call.runtime, get_args(Kind), resend=False).feeds.values())
    if request.feed >= len(feeds):
        return ExportPage()
    page, position = feeds[request.feed](request.position)
    if position == request.position:
        return ExportPage(next=Cursor(feed=request.feed + 1, position=0))
    cursor = Cursor(feed=request.feed, position=position)
    return ExportPage(records=[record.portable() for record in page], next=cursor)


@operation("log_import", "free")
def import_log(call: Call, request: RecordBatch) -> Outcomes:
    if not request.dry_run:
        call.runtime.require_unfrozen()
    incoming = Incoming(call.runtime, dry_run=request.dry_run)
    outcomes = incoming.accept(request.records)
    if not request.dry_run:
        twins = merge_twins(call.store, incoming.touched)
        outcomes = [RecordOutcome(status="duplicate") if o.id in twins else o for o in outcomes]
        step_down_to_erase(call.runtime)
    return Outcomes(outcomes=outcomes)
