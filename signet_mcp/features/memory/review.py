"""`signet review`, and the withheld text that waits there for a person."""

from functools import partial

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Decision, Feature, Item, Job, ReviewQueue
from signet_mcp.core.lifecycle import record
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label
from signet_mcp.core.status import Status
from signet_mcp.core.visibility import in_scope, viewer_of, withheld_text
from signet_mcp.core.withholding import FORGOTTEN, recheck, rescan, rows_to_rescan
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.proposals import proposal_queue
from signet_mcp.safety.policy import verdict
from signet_mcp.schema import Reply, Request
from signet_store.records import Entry
from signet_store.store import Store
from signet_store.tombstones import Review


def undecided(store: Store) -> dict[int, list[str]]:
    """The rows that wait for a decision, newest first, each with the policy's reasons."""
    waiting = {}
    for number, evidence_id, reasons in store.reviews.withheld():
        review = store.reviews.find(evidence_id)
        if set(reasons) - {FORGOTTEN, *(review.reasons if review else ())}:
            waiting[number] = [reason for reason in reasons if reason != FORGOTTEN]
    return waiting


def _rejected(store: Store) -> dict[int, list[str]]:
    """The rows that a person chose to keep withheld, newest first."""
    waiting = undecided(store)
    return {
        number: review.reasons
        for number, evidence_id, _ in store.reviews.withheld()
        if number not in waiting and (review := store.reviews.find(evidence_id))
        if not review.approved
    }


def _listed(call: Call, limit: int, rejected: bool) -> tuple[list[Item], int]:
    store = call.store
    waiting = _rejected(store) if rejected else undecided(store)
    known = in_scope(store.catalog, viewer_of(call, all_projects=True))
    numbers = [number for number in waiting if known[number] or call.caller.person]
    items = [
        Item(
            id=row.id,
            kind="withheld",
            status="rejected" if rejected else verdict(waiting[row.number]),
            reasons=waiting[row.number],
            time=row.occurred_at,
            project=project_label(store, row.project),
            content=withheld_text(call, row),
        )
        for row in store.evidence.fetch(numbers[:limit])
    ]
    return items, len(numbers)


def _decide(call: Call, decision: Decision) -> bool:
    store = call.store
    row = store.evidence.find(decision.id)
    if row is None:
        return False
    earlier = store.reviews.find(row.id)
    reasons = set(Entry(row, store.evidence.passages_of(row.number)).withheld_for) - {FORGOTTEN}
    reasons.update(earlier.reasons if earlier else ())
    if not reasons or row.state not in ("active", "superseded"):
        raise SignetError(
            f"{row.id} does not wait for review. `signet review list` shows what does."
        )
    store.reviews.save(Review(row.id, decision.approve, sorted(reasons)))
    store.revisions.stamp([row.number], ["review"])
    recheck(store, row)
    event = "approved" if decision.approve else "rejected"
    record(call, row, event, decision.reason, ", ".join(sorted(reasons)))
    return True


def _queues(
    knowledge: KnowledgeBase, *, rejected: bool = False, overrule: bool = False
) -> list[ReviewQueue]:
    withheld = ReviewQueue("withheld", partial(_listed, rejected=rejected), _decide)
    return [withheld, proposal_queue(knowledge, rejected=rejected, overrule=overrule)]


class ListRequest(Request):
    kind: args.Name | None = None
    rejected: bool = False
    limit: args.Limit = 50
    offset: args.Offset = 0


class Waiting(Reply):
    items: list[Item]
    total: int
    rejected: bool = False

    def text(self) -> str:
        if not self.items:
            return "Nothing was rejected." if self.rejected else "Nothing waits for review."
        lines = [item.line() for item in self.items]
        if self.total > len(self.items):
            more = "in all: raise --limit" if self.rejected else "wait in all: decide these"
            lines.append(f"{self.total:,} {more} to see more.")
        if any(item.content is None for item in self.items):
            lines.append("Withheld text is shown only at a terminal.")
        if self.rejected:
            return "\n".join(
                [*lines, "Change a decision with `signet review approve --overrule ID`."]
            )
        return "\n".join([*lines, "Decide with `signet review approve ID` or `reject ID`."])


@operation("review_list", "read", "operator")
def list_waiting(call: Call, request: ListRequest, knowledge: KnowledgeBase) -> Waiting:
    every = _queues(knowledge, rejected=request.rejected)
    queues = [queue for queue in every if request.kind in (None, queue.kind)]
    if not queues:
        kinds = ", ".join(queue.kind for queue in every)
        raise SignetError(f"Nothing of kind {request.kind!r} is reviewed. Choose from: {kinds}.")
    stop = request.offset + request.limit
    pages = [queue.pending(call, stop) for queue in queues]
    items = sorted((item for page, _ in pages for item in page), key=lambda i: i.time, reverse=True)
    total = sum(total for _, total in pages)
    return Waiting(items=items[request.offset : stop], total=total, rejected=request.rejected)


class DecideRequest(Request):
    ids: args.Ids = Field(min_length=1)
    approve: bool
    overrule: bool = False  # Approve a proposal though it was rejected.
    reason: args.Sentence | None = None


class Decided(Reply):
    ids: list[str]
    approved: bool
    warnings: list[str]

    def text(self) -> str:
        outcome = f"{'Approved' if self.approved else 'Rejected'} {', '.join(self.ids)}"
        return "\n".join([outcome, *self.warnings])


@operation("review_decide", "write", "operator")
def decide(call: Call, request: DecideRequest, knowledge: KnowledgeBase) -> Decided:
    ids = list(dict.fromkeys(request.ids))
    queues = _queues(knowledge, overrule=request.overrule)
    warnings = [
        f"{item_id} had been {'approved' if earlier.approved else 'rejected'}. This changes that."
        for item_id in ids
        if (earlier := call.store.reviews.find(item_id)) and earlier.approved != request.approve
    ]
    for item_id in ids:
        decision = Decision(item_id, request.approve, request.reason)
        if not any(queue.decide(call, decision) for queue in queues):
            raise SignetError(f"Nothing has id {item_id!r}. `signet review list` shows what waits.")
    return Decided(ids=ids, approved=request.approve, warnings=warnings)


def _report(call: Call, status: Status) -> None:
    status.counts["withheld"] = len(call.store.reviews.withheld())
    status.counts["tombstone"] = len(call.store.tombstones.standing.by_evidence)
    status.counts["to_review"] = len(undecided(call.store))
    status.pending["rescan"] = len(rows_to_rescan(call.store))


REVIEW = Feature(
    operations=[list_waiting, decide],
    # A frozen memory is still read, so it is still judged.
    jobs=[Job("rescan", rescan, interval=10, mutates=False)],
    report=_report,
)
