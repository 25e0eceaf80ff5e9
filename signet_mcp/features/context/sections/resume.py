"""Where work stopped: a handoff, this branch's unfinished work, and a compacted session's own."""

from collections.abc import Callable, Iterator
from pathlib import Path

from signet_mcp.core.projects import GitCheckout, checkout_at
from signet_mcp.features.context.compose import (
    Item,
    Offer,
    Recipient,
    Ref,
    Section,
    item_of,
    show_evidence,
)
from signet_mcp.features.context.sections.digests import line, sessions_of, show_line
from signet_mcp.features.context.sections.memories import memories
from signet_mcp.features.memory.save import HANDOFF_TYPE
from signet_mcp.features.sessions.digest import Digest
from signet_mcp.features.sessions.repository import Repository
from signet_mcp.features.sessions.resuming import (
    branch_of,
    is_carried_out,
    place_of,
    unfinished_work,
)
from signet_mcp.language.instructions import generality, normalised
from signet_mcp.safety.framing import size_of
from signet_store.records import Evidence

HANDOFF_LENGTH, HANDOFF_DAYS, MOST_HANDOFFS = 2400, 30, 8
OTHER_BRANCH_LENGTH = 200
WORK_BYTES, ADDED_BYTES = 1200, 1500
# The frame for a session's own words, which bind it as they did before the compaction.
COMPACTED = "compacted"


def _handoff(recipient: Recipient) -> Offer:
    """This branch's latest. Failing that, a line on another branch's that is still open."""
    store = recipient.call.store
    catalog = store.catalog
    rows = memories(recipient) & catalog.where("type", HANDOFF_TYPE) & ~catalog.rows.flag("pinned")
    rows &= catalog.rows["occurred_at"] > recipient.call.now.timestamp() - HANDOFF_DAYS * 86400
    if not rows.any():
        return Offer()
    sessions, checkout = sessions_of(recipient), _checkout(recipient)
    here, latest = place_of(checkout).branch, dict[str | None, Evidence]()
    for handoff in store.evidence.fetch(catalog.newest_first(rows)[:MOST_HANDOFFS]):
        branch = branch_of(sessions, handoff)
        latest.setdefault(branch if branch and here else here, handoff)
    for branch, handoff in sorted(latest.items(), key=lambda each: each[0] != here)[:2]:
        is_merged = _has_ended(checkout, branch_of(sessions, handoff))
        if not (is_merged or is_carried_out(sessions, handoff, branch)):
            length = HANDOFF_LENGTH if branch == here else OTHER_BRANCH_LENGTH
            ref = item_of(recipient, handoff, length).ref
            return Offer([Item(ref, _show_handoff(recipient, ref) or "")])
    return Offer()


def _has_ended(checkout: GitCheckout | None, branch: str | None) -> bool:
    if not (checkout and branch):
        return False
    return Repository(checkout.root).has_ended(branch, is_checked_out=branch == checkout.branch())


def _show_handoff(recipient: Recipient, ref: Ref) -> str | None:
    text = show_evidence(recipient, ref)
    is_elsewhere = text and ref.length == OTHER_BRANCH_LENGTH
    return text.replace("]", ", on another branch]", 1) if text and is_elsewhere else text


def _unfinished(recipient: Recipient) -> Offer:
    catalog = recipient.call.store.catalog
    among = catalog.where("agent", recipient.viewer.agent) & ~catalog.where("project", None)
    here = place_of(_checkout(recipient))
    found = unfinished_work(sessions_of(recipient), among & ~recipient.said_here, here)
    if not found:
        return Offer()
    digest, goal = found[0], found[-1].goal
    lines = [line(digest, "goal", goal.row)] if goal else []
    if digest.last_request:
        lines.append(line(digest, "request", digest.last_request.row))
    return Offer(_within([*lines, *_state(digest)], WORK_BYTES))


def _state(digest: Digest) -> Iterator[Item | None]:
    if digest.result:
        yield line(digest, "result", digest.result.row)
    if digest.failure:
        yield line(digest, "failure", digest.failure.row)
    if digest.todos:
        yield line(digest, "todos", digest.todos.row)
    if digest.last_edit:
        yield line(digest, "files", digest.last_edit)


def _own_words(digest: Digest) -> list[Item]:
    """If they do not all fit: those that sound most like rules, then the latest."""
    opening = digest.goal.row if digest.goal else next(iter(digest.prompts), None)
    if opening is None:
        return []
    said = [each for each in digest.additions if each.row is not opening]
    ranked = sorted(said, key=lambda each: generality(normalised(each.text)) > 0)[::-1]
    fitting = _within([line(digest, "added", each.row) for each in ranked], ADDED_BYTES)
    added = [item for each in said if (item := line(digest, "added", each.row)) in fitting]
    request = digest.last_request and line(digest, "request", digest.last_request.row)
    is_new = request and not any(request.text.partition(": ")[2] in i.text for i in added if i)
    return [*filter(None, [line(digest, "task", opening), *added, request if is_new else None])]


def _of_own_session(items: Callable[[Digest], list[Item]]) -> Callable[[Recipient], Offer]:
    def gather(recipient: Recipient) -> Offer:
        digest = next(sessions_of(recipient).latest(recipient.said_here), None)
        return Offer(items(digest)) if digest else Offer()

    return gather


def _within(lines: list[Item | None], room: int) -> list[Item]:
    """What does not fit is dropped without a note, since session_get has the rest."""
    kept = []
    for item in filter(None, lines):
        if (size := size_of(item.text) + 1) <= room:
            kept.append(item)
            room -= size
    return kept


def _checkout(recipient: Recipient) -> GitCheckout | None:
    return checkout_at(Path(recipient.call.caller.cwd))


HANDOFF = Section("handoff", _handoff, _show_handoff, share=0.3)
UNFINISHED = Section("unfinished", _unfinished, show_line, share=0.2)
OWN_TASK = Section(
    "own_task", _of_own_session(_own_words), show_line, share=0.3, headed=False, frame=COMPACTED
)
OWN_STATE = Section(
    "own_state",
    _of_own_session(lambda digest: _within([*_state(digest)], WORK_BYTES)),
    show_line,
    share=0.15,
)
# Nothing is gathered for it, but injections that were recorded with it can be shown again.
LAST_SESSION = Section("last_session", lambda _: Offer(), show_evidence)
