"""Text that the content policy keeps from models, until a person releases it."""

import unicodedata

from signet_mcp.errors import SignetError
from signet_mcp.memory.changing import record
from signet_mcp.memory.forgotten_wording import labels_of
from signet_mcp.memory.visibility import in_scope, viewer_of
from signet_mcp.memory.withholding import FORGOTTEN, recheck
from signet_mcp.operation import Call
from signet_mcp.review.queue import Decision, Item, ReviewQueue
from signet_mcp.safety.policy import scan, verdict
from signet_mcp.scope.projects import project_name
from signet_store.records import Entry, Evidence
from signet_store.reviews import Review
from signet_store.store import Store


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
