"""The operations and jobs that move memory in and out."""

from typing import Any, get_args

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.lifecycle import reaches_all_agents
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.memory.erase import step_down_to_erase
from signet_mcp.features.transfer import carry_over
from signet_mcp.features.transfer.backup import back_up, back_up_daily
from signet_mcp.features.transfer.export_scope import ExportScope
from signet_mcp.features.transfer.imports import (
    Outcomes,
    RecordBatch,
    RecordOutcome,
    import_memories,
)
from signet_mcp.features.transfer.log_export import Outgoing
from signet_mcp.features.transfer.log_import import Incoming, merge_twins
from signet_mcp.features.transfer.sync import Committer, Syncer, report, sync_now
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import counted
from signet_store.records import Kind


class ExportRequest(Request):
    feed: args.Offset = 0
    position: args.Offset = 0
    # With withheld text and every agent's, as a copy of the store needs. No named agent gets that.
    whole: bool = False


class Cursor(Record):
    feed: int
    position: int


class ExportPage(Reply):
    records: list[dict[str, Any]] = Field(default_factory=list)
    next: Cursor | None = None
    whole: bool

    def text(self) -> str:
        return counted(len(self.records), "record")


@operation("log_export", "read", "operator")
def export_log(call: Call, request: ExportRequest, knowledge: KnowledgeBase) -> ExportPage:
    feeds = list(Outgoing(call.runtime, knowledge, get_args(Kind), resend=False).feeds.values())
    whole = call.caller.person or (request.whole and reaches_all_agents(call.caller))
    if request.feed >= len(feeds):
        return ExportPage(whole=whole)
    page, position = feeds[request.feed](request.position)
    if position == request.position:
        return ExportPage(next=Cursor(feed=request.feed + 1, position=0), whole=whole)
    cursor = Cursor(feed=request.feed, position=position)
    records = [record.portable() for record in page]
    if not whole:
        records = ExportScope(call, knowledge, records).records()
    return ExportPage(records=records, next=cursor, whole=whole)


@operation("log_import", "free", "admin", "import an export, which can speak for any agent")
def import_log(call: Call, request: RecordBatch, knowledge: KnowledgeBase) -> Outcomes:
    if not request.dry_run:
        call.runtime.require_unfrozen()
    incoming = Incoming(call.runtime, knowledge, dry_run=request.dry_run)
    outcomes = incoming.accept(request.records)
    if not request.dry_run:
        twins = merge_twins(call.store, incoming.touched)
        outcomes = [RecordOutcome(status="duplicate") if o.id in twins else o for o in outcomes]
        step_down_to_erase(call.runtime)
    return Outcomes(outcomes=outcomes)


def _sync(runtime: Runtime, syncer: Syncer) -> bool:
    return syncer.sync_if_due()


def _commit(runtime: Runtime, committer: Committer) -> bool:
    return committer.step()


TRANSFER = Feature(
    operations=[
        import_memories,
        import_log,
        export_log,
        back_up,
        carry_over.save_before_restore,
        carry_over.report_restore,
        sync_now,
    ],
    jobs=[
        Job("backup", back_up_daily, interval=120),
        carry_over.SAVING,
        Job("syncing", _sync, interval=2),
        Job("auto_commit", _commit, interval=1),
    ],
    services=[carry_over.carrying_over],
    report=report,
)
