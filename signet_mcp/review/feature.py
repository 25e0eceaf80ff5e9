"""`signet review`, and the counts of what is withheld."""

from pydantic import Field

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.feature import Feature, Job
from signet_mcp.knowledge.proposals import PROPOSALS
from signet_mcp.operation import Call, Reply, Request, operation
from signet_mcp.review.queue import Decision, Item
from signet_mcp.review.rescan import rescan, rows_to_rescan
from signet_mcp.review.withheld import WITHHELD, undecided
from signet_mcp.status.report import Status

QUEUES = [
    WITHHELD,
    PROPOSALS,
]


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


@operation("review_list", "read")
def list_waiting(call: Call, request: ListRequest) -> Waiting:
    queues = [queue for queue in QUEUES if request.kind in (None, queue.kind)]
    if not queues:
        kinds = ", ".join(queue.kind for queue in QUEUES)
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


@operation("review_decide", "write")
def decide(call: Call, request: DecideRequest) -> Decided:
    ids = list(dict.fromkeys(request.ids))
    for item_id in ids:
        decision = Decision(item_id, request.approve, request.reason)
        if not any(queue.decide(call, decision) for queue in QUEUES):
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
