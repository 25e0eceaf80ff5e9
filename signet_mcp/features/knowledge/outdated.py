"""Which rows no longer hold, and what to say of them: superseded, reversed or turned down."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from signet_mcp.core.visibility import is_colleagues, team_rows
from signet_mcp.features.knowledge.claims import Claim, Statement, replaces
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.log import as_id
from signet_mcp.language.choices import unexplained_choice
from signet_mcp.language.reversals import reverses
from signet_mcp.schema import CLAIM
from signet_mcp.text import one_line
from signet_store.catalog import Catalog, Mask
from signet_store.records import Evidence


class Ending(NamedTuple):
    """The words that take a claim back, and their row."""

    row: int
    sentence: str


def superseded_in(graph: Graph, row: int) -> list[Claim]:
    """The claims that a row supports and that have been replaced."""
    if row not in graph.index.by_row:
        return []
    claims = (claim for claim in graph.index.by_row[row] if claim.status == "superseded")
    return sorted((claim for claim in claims if _quoting(claim, row)), key=lambda claim: claim.id)


def successors(graph: Graph, old: Claim) -> list[Claim]:
    current = (claim for claim in graph.index.by_slot[old.slot] if claim.current)
    return [
        claim
        for claim in current
        if claim is old.lost_to
        or any(replaces(s, old.best) for s in claim.current if s.trust != "unverified")
    ]


def reversed_by(graph: Graph, row: int) -> list[int]:
    """The rows that take this one back, newest first. Only a person overrules a person."""
    if row not in graph.reversals.by_older:
        return []
    catalog, newer = graph.catalog, _undismissed_reversals(graph, row)
    if catalog.rows["pinned"][row] or catalog.label("origin", row) == "person":
        newer = [each for each in newer if catalog.label("origin", each) == "person"]
    approvals = [s.approved_at for c in graph.index.by_row.get(row, ()) for s in c.current]
    return [] if any(approvals) else newer


def ending_of(graph: Graph, claim: Claim) -> Ending | None:
    """What takes back the last saying of an active claim. Rules are ended by their learner."""
    if claim.kind != "claim" or claim.words.is_rule or not claim.current:
        return None
    last = claim.current[-1]
    for row in last.rows if last.approved_at is None else ():
        for newer in _undismissed_reversals(graph, row):
            wording = graph.reversals.wording(newer, row)
            if wording and _is_what_ended(graph, claim, *wording):
                return Ending(newer, wording.newer)
    return None


def is_taken_back(graph: Graph, claim: Claim) -> bool:
    """It is no longer given as fact, though the gate has yet to hear of it."""
    return not (claim.is_protected or claim.rivals) and ending_of(graph, claim) is not None


def replacing_choice(graph: Graph, statement: Statement) -> tuple[int, str] | None:
    """The row and words of a user's "we switched to X" that replaced it, which no pair shows."""
    row, quote = statement.rows[0], statement.said.quotes[0].text
    for newer in reversed_by(graph, row):
        is_users = graph.catalog.label("origin", newer) in ("user", "person")
        wording = graph.reversals.wording(newer, row) if is_users else None
        if wording and unexplained_choice(wording.newer):
            is_same = quote in wording.older or wording.older in quote
            return (newer, wording.newer) if is_same else None
    return None


def outdated_note(graph: Graph, evidence: Evidence, reader: str) -> str | None:
    """Whoever sees the row sees its successor too, since only one scope's values supersede.

    Except a colleague, who sees neither its owner's claims nor their conversations.
    """
    row = evidence.number
    if is_colleagues(graph.store, reader, evidence):
        newer_rows = reversed_by(graph, row)
        return _later_said(graph, row, [r for r in newer_rows if team_rows(graph.catalog)[r]])
    claims = superseded_in(graph, row)
    more = f", and {len(claims) - 1} more" * (len(claims) > 1)
    if claims and (vouched := successors(graph, claims[0])):
        new, subject = vouched[-1], one_line(claims[0].words.claim or claims[0].words.to, 60)
        if new.words.value != new.best.said.quotes[0].text:
            return f"{subject} is now {one_line(new.words.value, 120)} ({new.id}){more}"
        return f'later said: "{one_line(new.words.value, 120)}" ({new.id}){more}'
    if later := _later_said(graph, row, reversed_by(graph, row)):
        return later
    if claims:
        return f"{claims[0].id} was superseded{more}"
    for statement in sorted(graph.index.dismissed.get(row, ()), key=lambda s: s.order):
        if statement.rejected:
            return "a person rejected what it says"
        return f"its claim {as_id(CLAIM, statement.entry.id)} was forgotten"
    return None


def _later_said(graph: Graph, row: int, newer_rows: list[int]) -> str | None:
    for newer in newer_rows:
        if wording := graph.reversals.wording(newer, row):
            [source] = graph.store.evidence.fetch([newer])
            return f'later said: "{one_line(wording.newer, 120)}" ({source.id})'
    return None


def wholly_outdated(graph: Graph, catalog: Catalog) -> Mask:
    """Unpinned rows that say little else than what no longer holds."""
    shares = np.zeros(len(catalog.rows))
    for row, share in _lost_shares(graph):
        if not any(claim.current for claim in graph.index.by_row.get(row, ())):
            shares[row] += share
    for row, covered in graph.reversals.by_older.items():
        if newer := reversed_by(graph, row):
            # A turn is only quoted in passing, so none of it is worth a stale fact.
            is_turn = catalog.label("kind", row) == "turn"
            shares[row] = max(shares[row], 1 if is_turn else max(covered[each] for each in newer))
    return (shares > 0.5) & ~catalog.rows.flag("pinned")


def _lost_shares(graph: Graph) -> Iterator[tuple[int, float]]:
    for statement in (s for claim in graph.index.superseded for s in claim.statements):
        if statement.life == "live":
            yield from ((row, statement.share) for row in statement.rows)
    for row, statements in graph.index.dismissed.items():
        yield from ((row, s.share) for s in statements if s.is_in_text)


def _undismissed_reversals(graph: Graph, row: int) -> list[int]:
    return [newer for newer in graph.reversals.of(row) if not graph.index.dismissed.get(newer)]


def _is_what_ended(graph: Graph, claim: Claim, newer: str, older: str) -> bool:
    """A row, and even one sentence, may have given several claims."""
    last, words = claim.current[-1], claim.words
    if reverses(newer, f"the {words.entity} {words.claim} is {words.value}"):
        return True
    quotes = [each.best.said.quotes for each in graph.index.by_row[last.rows[0]]]
    quote = last.said.quotes[0].text
    is_alone = quotes.count(last.said.quotes) < 2 and (quote in older or older in quote)
    return is_alone or (len(quotes) == 1 and not last.passages and words.value in older)


def _quoting(claim: Claim, row: int) -> list[Statement]:
    return [s for s in claim.statements if row in s.rows and s.life == "live"]
