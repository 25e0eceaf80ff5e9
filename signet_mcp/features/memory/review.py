"""`signet review`, and the withheld text that waits there for a person."""

import unicodedata

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Decision, Feature, Item, Job, ReviewQueue
from signet_mcp.core.lifecycle import record
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_name
from signet_mcp.core.status import Status
from signet_mcp.core.tombstones import labels_of
from signet_mcp.core.visibility import in_scope, viewer_of
from signet_mcp.core.withholding import FORGOTTEN, recheck, rescan, rows_to_rescan
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.review import proposal_queue
from signet_mcp.safety.policy import scan, verdict
from signet_mcp.schema import Reply, Request
from signet_store.records import Entry, Evidence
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


def _pending(call: Call, limit: int) -> tuple[list[Item], int]:
    waiting, store = undecided(call.store), call.store
    known = in_scope(store.catalog, viewer_of(call, all_projects=True))
    numbers = [number for number in waiting if known[number] or call.caller.person]
    items = [
        Item(
            id=row.id,
            kind="withheld",
            status=verdict(waiting[row.number]),
            reasons=waiting[row.number],
            time=row.occurred_at,
            project=project_name(store, row.project),
            # With no terminal, the reader may well be a model.
            content=_withheld_text(store, row) if call.caller.person else None,
        )
        for row in store.evidence.fetch(numbers[:limit])
    ]
    return items, len(numbers)


def _withheld_text(store: Store, row: Evidence) -> str:
    """All that approval would release, with invisible characters spelled out."""
    pieces = [
        row.content[passage.start : passage.stop].strip()
        for passage in store.evidence.passages_of(row.number)
        if passage.withheld_for and FORGOTTEN not in passage.withheld_for and not passage.hint
    ]
    text = "\n".join([*pieces, *(label for label in labels_of(row) if scan(label))])
    return "".join(f"<U+{ord(char):04X}>" if _is_unseen(char) else char for char in text)


def _is_unseen(char: str) -> bool:
    return unicodedata.category(char) == "Cf" or "VARIATION SEL" in unicodedata.name(char, "")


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


WITHHELD = ReviewQueue("withheld", _pending, _decide)


def _queues(knowledge: KnowledgeBase) -> list[ReviewQueue]:
    return [WITHHELD, proposal_queue(knowledge)]


class ListRequest(Request):
    kind: args.Name | None = None
    limit: args.Limit = 50
    offset: args.Offset = 0


class Waiting(Reply):
    items: list[Item]
    total: int

    def text(self) -> str:
        if not self.items:
            return "Nothing waits for review."
        lines = [item.line() for item in self.items]
        if self.total > len(self.items):
            lines.append(f"{self.total:,} wait in all: decide these to see more.")
        if any(item.content is None for item in self.items):
            lines.append("Withheld text is shown only at a terminal.")
        return "\n".join([*lines, "Decide with `signet review approve ID` or `reject ID`."])


@operation("review_list", "read", "operator")
def list_waiting(call: Call, request: ListRequest, knowledge: KnowledgeBase) -> Waiting:
    queues = [queue for queue in _queues(knowledge) if request.kind in (None, queue.kind)]
    if not queues:
        kinds = ", ".join(queue.kind for queue in _queues(knowledge))
        raise SignetError(f"Nothing of kind {request.kind!r} is reviewed. Choose from: {kinds}.")
    stop = request.offset + request.limit
    pages = [queue.pending(call, stop) for queue in queues]
    items = sorted((item for page, _ in pages for item in page), key=lambda i: i.time, reverse=True)
    return Waiting(items=items[request.offset : stop], total=sum(total for _, total in pages))


class DecideRequest(Request):
    ids: args.Ids = Field(min_length=1)
    approve: bool
    reason: args.Sentence | None = None


class Decided(Reply):
    ids: list[str]
    approved: bool

    def text(self) -> str:
        return f"{'Approved' if self.approved else 'Rejected'} {', '.join(self.ids)}"


@operation("review_decide", "write", "operator")
def decide(call: Call, request: DecideRequest, knowledge: KnowledgeBase) -> Decided:
    ids = list(dict.fromkeys(request.ids))
    for item_id in ids:
        decision = Decision(item_id, request.approve, request.reason)
        if not any(queue.decide(call, decision) for queue in _queues(knowledge)):
            raise SignetError(f"Nothing has id {item_id!r}. `signet review list` shows what waits.")
    return Decided(ids=ids, approved=request.approve)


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
