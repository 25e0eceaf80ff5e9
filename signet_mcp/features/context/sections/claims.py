"""The section of current claims: what was learnt in conversation, and never saved as a memory."""

from signet_mcp.core.operation import Call
from signet_mcp.features.context.compose import Item, Offer, Recipient, Ref, Section
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.replies import moment
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.features.recall.claims import is_told_by
from signet_mcp.safety.framing import defused
from signet_mcp.schema import CLAIM
from signet_mcp.text import one_line

LENGTH, SHORTEST_LINE = 300, 64


def _gather(recipient: Recipient) -> Offer:
    view = View(recipient.parts.knowledge, recipient.viewer)
    claims = [claim for claim in view.vouched() if _suits(recipient, claim)]
    most = recipient.cap // SHORTEST_LINE + 1
    candidates = claims[: 2 * most]
    memories = _memories_behind(recipient, candidates)
    fresh = [claim for claim in candidates if not is_told_by(claim, memories)]
    items = [_item(claim, verbatim=recipient.vouched) for claim in fresh[:most]]
    return Offer(items, more=len(claims) - len(candidates) + len(fresh) - len(items))


def _suits(recipient: Recipient, claim: Claim) -> bool:
    # The same words, given as a rule already.
    if not recipient.public and recipient.rule_rows[list(claim.best.rows)].all():
        return False
    if recipient.public and claim.slot.scope.private:
        return False
    return not recipient.vouched or claim.trust in ("stated", "confirmed")


def _memories_behind(recipient: Recipient, claims: list[Claim]) -> dict[int, str]:
    """These have sections of their own."""
    store = recipient.call.store
    rows = {row for claim in claims for statement in claim.current for row in statement.rows}
    listed = [r for r in rows if recipient.rows[r] and store.catalog.label("kind", r) == "memory"]
    return {memory.number: memory.content[:LENGTH] for memory in store.evidence.fetch(listed)}


def _item(claim: Claim, *, verbatim: bool = False) -> Item:
    """An instruction file gets the person's own words, since a dreamer chose the claim's names."""
    best, labels = claim.best, f"{claim.id}, {moment(claim.time):%Y-%m-%d}, {claim.trust}"
    text = best.said.quotes[0].text if verbatim and best.approved_at is None else claim.sentence
    return Item(Ref(claim.id), f"- [{labels}] {one_line(text, LENGTH)}")


def _show_again(recipient: Recipient, ref: Ref) -> str | None:
    call = recipient.call
    claim = view_of(call, recipient.parts.knowledge, all_projects=True).find(ref.id)
    return _item(claim).text if claim else None


def is_reworded(call: Call, knowledge: KnowledgeBase, item_id: str, line: str) -> bool:
    """Whether a line of MEMORY.md stands for a claim, and is no longer as Signet wrote it."""
    claim = (
        view_of(call, knowledge, all_projects=True).find(item_id)
        if item_id.startswith(CLAIM)
        else None
    )
    spellings = (each.said.words for each in claim.statements) if claim else ()
    written = [defused(one_line(words.sentence("claim"), LENGTH)) for words in spellings if words]
    return bool(written) and line not in written


CLAIMS = Section("claims", _gather, _show_again, share=0.15, most=1000)
