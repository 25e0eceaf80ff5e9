"""Answers from earlier work: what was done, what was tried, and what mended an error."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from signet_mcp.core.projects import checkout_at
from signet_mcp.core.visibility import Filters
from signet_mcp.features.context.compose import Item, Offer, Recipient, Section
from signet_mcp.features.context.sections.digests import as_item, line, sessions_of, show_line
from signet_mcp.features.recall.ranking import ranking
from signet_mcp.features.sessions.attempts import failed_attempts
from signet_mcp.features.sessions.digest import Digest, Sessions
from signet_mcp.features.sessions.fixes import FailureIndex, find_fix
from signet_mcp.features.sessions.history import edits_of
from signet_mcp.features.sessions.resuming import place_of, sessions_at
from signet_mcp.language import tasks
from signet_mcp.language.instructions import normalised
from signet_mcp.language.periods import read_periods
from signet_store.records import Evidence

MOST_SESSIONS, MOST_RECENT, MOST_SEARCHED, MOST_ATTEMPTS = 6, 3, 4, 5
LONGEST_QUESTION = 400
PATIENCE_SECONDS = 0.2
_PATH = re.compile(r"[\w.@/-]*\w[./]\w[\w.@/-]*(?<!\.)")
_ASKING = tasks.subject_terms("already attempt far last previously rule session time")


def fix_among(recipient: Recipient, failures: list[int]) -> Offer:
    """Once a session, and never its own: its model has seen that."""
    if not failures:
        return Offer()
    sessions = sessions_of(recipient)
    fix = find_fix(sessions, sessions.mask_of(failures) & ~recipient.said_here)
    return _unseen(recipient, [fix and as_item("fix", fix.failure, fix.text())])


def pasted_fix(failures: FailureIndex) -> Section:
    """The section for an error in the prompt."""

    def gather(recipient: Recipient) -> Offer:
        is_wanted = recipient.call.runtime.settings.context.prompt_recall == "auto"
        return fix_among(recipient, failures.pasted_in(recipient.prompt) if is_wanted else [])

    return replace(FIX, gather=gather)


def _done(recipient: Recipient) -> Offer:
    """ "What did we do yesterday?", and "what touched src/app.py?"."""
    if _asks(recipient, tasks.ASKS_WHAT_TOUCHED) and (paths := _PATH.findall(recipient.prompt)):
        sessions = sessions_of(recipient)
        among, most = edits_of(sessions, [each.removeprefix("./") for each in paths]), MOST_SESSIONS
    elif _asks(recipient, tasks.ASKS_WHAT_WAS_DONE):
        periods, rest = read_periods(recipient.prompt, recipient.call.now.astimezone())
        if not periods and tasks.subject_terms(rest) - _ASKING:
            return Offer()  # It asks about a subject, which is for a search.
        sessions, times = sessions_of(recipient), recipient.call.store.catalog.rows["occurred_at"]
        among, most = sessions.turns.copy(), MOST_SESSIONS if periods else MOST_RECENT
        for period in periods[:1]:
            among &= (times >= period.start.timestamp()) & (times <= period.end.timestamp())
    else:
        return Offer()
    latest = islice(sessions.latest(among & ~recipient.said_here), 2 * most)
    worked_first = sorted(latest, key=lambda digest: digest.status == "talk")[:most]
    shown = sorted(worked_first, key=lambda digest: digest.ended)
    return _unseen(recipient, [line(each, "session", _opening(each)) for each in shown])


def _tried(recipient: Recipient) -> Offer:
    if not _asks(recipient, tasks.ASKS_WHAT_WAS_TRIED):
        return Offer()
    sessions = sessions_of(recipient)
    digests = sorted(_on_subject(recipient, sessions), key=lambda digest: digest.ended)
    tried = [each for digest in digests for each in failed_attempts(digest)][-MOST_ATTEMPTS:]
    items: list[Item | None] = [as_item("attempt", *each) for each in tried]
    for last in digests[-1:]:
        if last.result and all(each.row.id != last.result.row.id for each in tried):
            items.append(line(last, "result", last.result.row))
    return _unseen(recipient, items)


def _on_subject(recipient: Recipient, sessions: Sessions) -> list[Digest]:
    """The sessions about what the question names, or with no subject, the last one here."""
    call, others = recipient.call, ~recipient.said_here
    if not (subject := tasks.subject_terms(recipient.prompt) - _ASKING):
        here = place_of(checkout_at(Path(call.caller.cwd)))
        worked = (each for each in sessions_at(sessions, others, here) if each.status != "talk")
        return list(islice(worked, 1))
    turns, engine = Filters.model_validate({"kind": "turn"}), recipient.parts.engine
    with ranking(call, engine, recipient.prompt, turns, None, 30, PATIENCE_SECONDS) as (fusion, _):
        best = sessions.mask_of(each.best.row for each in fusion.sessions(MOST_SEARCHED + 1))
    return [each for each in sessions.latest(best & others) if _is_about(each, subject)]


def _is_about(digest: Digest, subject: set[str]) -> bool:
    said = [row.content for row in digest.prompts] + [digest.result.text if digest.result else ""]
    shared = subject & set[str]().union(*map(tasks.subject_terms, said))
    return len(shared) >= min(len(subject), 2)


def _opening(digest: Digest) -> Evidence:
    return digest.goal.row if digest.goal else digest.tail[-1]


def _asks(recipient: Recipient, question: re.Pattern[str]) -> bool:
    is_wanted = recipient.call.runtime.settings.context.prompt_recall == "auto"
    return is_wanted and bool(question.search(normalised(recipient.prompt[:LONGEST_QUESTION])))


def _unseen(recipient: Recipient, items: Iterable[Item | None]) -> Offer:
    return Offer([item for item in items if item and item.ref.id not in recipient.given])


FIX = Section("fix", lambda _: Offer(), show_line, share=0.1)
DONE = Section("done", _done, show_line, share=0.3)
TRIED = Section("tried", _tried, show_line, share=0.3)
