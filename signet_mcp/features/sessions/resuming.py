"""Which earlier work a session in this checkout would pick up, and whether a handoff has ended."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from pathlib import Path

from signet_mcp.core.projects import GitCheckout, checkout_at
from signet_mcp.features.capture.actions import Checkout, checkouts_of
from signet_mcp.features.memory.save import BRANCH_LOCATOR
from signet_mcp.features.sessions.digest import Digest, Sessions
from signet_mcp.language.tasks import subject_terms
from signet_store.catalog import Mask
from signet_store.records import Evidence

# Short sessions are cheap to read, and a run of questions must not hide the work before them.
MOST_SESSIONS, MOST_READ, MOST_LONG, SHORT_ROWS = 300, 20, 5, 8
# Work that was left for this long, while other work was finished, has been given up.
SET_ASIDE = timedelta(days=7)
# A handoff that names no branch has that of a session which was going on this near to it.
NEAR_SECONDS = 600


def checkout_of(digest: Digest) -> Checkout:
    thread = str(digest.sessions.store.catalog.label("session", int(digest.main_thread[-1])))
    return checkouts_of(digest.sessions.store, [thread]).get(thread, Checkout(None, None))


def sessions_at(sessions: Sessions, among: Mask, here: Checkout) -> Iterator[Digest]:
    """The latest few on this branch, or in this checkout where the branch is not known."""
    typed = among & sessions.store.catalog.where("origin", "user")
    latest = sessions.threads(typed)[:MOST_SESSIONS]
    known = (
        checkouts_of(sessions.store, [name for each in latest for name in each]) if latest else {}
    )
    places = ([known[name] for name in threads if name in known] for threads in latest)
    matching = (
        threads
        for threads, there in zip(latest, places, strict=True)
        if not there or any(_is_same_place(each, here) for each in there)
    )
    long_ones = 0
    for digest in map(sessions.digest, islice(matching, MOST_READ)):
        yield digest
        if (long_ones := long_ones + (len(digest.numbers) > SHORT_ROWS)) == MOST_LONG:
            return


def place_of(checkout: GitCheckout | None) -> Checkout:
    return Checkout(checkout.branch(), str(checkout.root)) if checkout else Checkout(None, None)


def unfinished_work(sessions: Sessions, among: Mask, here: Checkout) -> list[Digest]:
    """The session to pick up, then the one that set its goal if it was only told to go on."""
    finished, unclear = list[Digest](), list[Digest]()
    earlier = sessions_at(sessions, among, here)
    for digest in earlier:
        if finished and finished[0].ended - digest.ended > SET_ASIDE:
            break
        if digest.status == "finished":
            finished.append(digest)
        elif digest.status == "unclear" and not finished:
            if digest.files:
                return [digest, *_goal_setter(digest, earlier)]
            unclear.append(digest)  # It changed nothing, so it displaces nothing.
        elif digest.status == "open" and not _has_ended(digest, finished):
            if unclear and unclear[0].ended - digest.ended > SET_ASIDE:
                break
            return [digest, *_goal_setter(digest, earlier)]
    return unclear[:1]


def branch_of(sessions: Sessions, handoff: Evidence) -> str | None:
    if handoff.locator and handoff.locator.startswith(BRANCH_LOCATOR):
        return handoff.locator.removeprefix(BRANCH_LOCATOR)
    apart = abs(sessions.store.catalog.rows["occurred_at"] - handoff.occurred_at.timestamp())
    near = list(islice(sessions.latest(apart < NEAR_SECONDS), MOST_LONG))
    branches = {checkout_of(each).branch for each in near}
    return branches.pop() if len(branches) == 1 else None


def is_carried_out(sessions: Sessions, handoff: Evidence, branch: str | None) -> bool:
    """Whether the last session since that worked on it saw the work through."""
    later = sessions.store.catalog.rows["occurred_at"] > handoff.occurred_at.timestamp()
    subject, files = subject_terms(handoff.content), handoff.content.replace("`", " ").split()
    for digest in sessions_at(sessions, later, Checkout(branch, None)):
        has_worked = digest.started > handoff.occurred_at and (digest.files or digest.commits)
        if has_worked and digest.continues(subject, [each.rstrip(".,;:") for each in files]):
            return digest.status == "finished"
    return False


def _has_ended(digest: Digest, finished: list[Digest]) -> bool:
    return any(
        later.continues(digest.subject, digest.files) or later.ended - digest.ended > SET_ASIDE
        for later in finished
    )


def _goal_setter(digest: Digest, earlier: Iterator[Digest]) -> list[Digest]:
    if digest.goal:
        return []
    finished = list[Digest]()
    for before in earlier:
        if before.status == "finished":
            finished.append(before)
        elif before.goal and before.status != "talk" and not _has_ended(before, finished):
            return [before]
    return []


def _is_same_place(there: Checkout, here: Checkout) -> bool:
    if there.branch and here.branch:
        return there.branch == here.branch
    if not (there.worktree and here.worktree) or there.worktree == here.worktree:
        return True
    other = checkout_at(Path(there.worktree))  # It may have moved, or be on another machine.
    return other is None or other.root.resolve() == Path(here.worktree).resolve()
