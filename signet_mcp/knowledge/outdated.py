"""Evidence that still stands, though what it says has been superseded."""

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
    shares = np.zeros(len(catalog.rows))
    for statement in (s for claim in graph.index.superseded for s in claim.statements):
        for row in statement.rows if statement.life == "live" else ():
            if not any(claim.current for claim in graph.index.by_row[row]):
                shares[row] += statement.share
    return (shares > 0.5) & ~catalog.rows.flag("pinned")


def _quoting(claim: Claim, row: int) -> list[Statement]:
    return [s for s in claim.statements if row in s.rows and s.life == "live"]
