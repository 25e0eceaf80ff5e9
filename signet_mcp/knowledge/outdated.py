"""Evidence that still stands, though what it says has been superseded."""

from collections.abc import Sequence

import numpy as np

from signet_mcp.knowledge.claims import Claim, replaces
from signet_mcp.knowledge.graph import Graph
from signet_mcp.knowledge.statements import Statement
from signet_mcp.text import one_line
from signet_store.catalog import Catalog, Mask


def superseded_in(graph: Graph, row: int) -> list[Claim]:
    """The claims that a row supports and that have been replaced."""
    if row not in graph.index.by_row:
        return []
    claims = (claim for claim in graph.index.by_row[row] if claim.status == "superseded")
    return sorted((claim for claim in claims if _quoting(claim, row)), key=lambda claim: claim.id)


def successors(graph: Graph, old: Claim) -> list[Claim]:
    current = (claim for claim in graph.index.by_slot[old.slot] if claim.current)
    return [
        c
        for c in current
        if any(replaces(s, old.best) for s in c.current if s.trust != "unverified")
    ]


def outdated_note(graph: Graph, row: int) -> str | None:
    """Whoever sees the row sees its successor too, since only one scope's values supersede."""
    if not (claims := superseded_in(graph, row)):
        return None
    old, more = claims[0], f", and {len(claims) - 1} more" * (len(claims) > 1)
    if not (vouched := successors(graph, old)):
        return f"{old.id} was superseded{more}"
    subject = one_line(old.words.claim or old.words.to, 60)
    return f"{subject} is now {one_line(vouched[-1].words.value, 120)} ({vouched[-1].id}){more}"


def wholly_outdated(graph: Graph, catalog: Catalog) -> Mask:
    """Unpinned rows that say little else than what was superseded."""
    mask = np.zeros(len(catalog.rows), np.bool_)
    for row in {
        row for claim in graph.index.superseded for s in claim.statements for row in s.rows
    }:
        if not any(claim.current for claim in graph.index.by_row[row]):
            quoted = [s for claim in superseded_in(graph, row) for s in _quoting(claim, row)]
            mask[row] = _covers(catalog, row, quoted)
    return mask & ~catalog.rows.flag("pinned")


def _quoting(claim: Claim, row: int) -> list[Statement]:
    return [s for s in claim.statements if row in s.rows and s.life == "live"]


def _covers(catalog: Catalog, row: int, statements: Sequence[Statement]) -> bool:
    """A structured fact, which lies in no passage, stands for its whole memory."""
    own = catalog.passages_of(row)
    length = catalog.passages["stop"][own][~catalog.passages["hint"][own]].max()
    quoted = {quote.text for statement in statements for quote in statement.said.quotes}
    return any(not s.passages for s in statements) or 2 * sum(map(len, quoted)) > length
