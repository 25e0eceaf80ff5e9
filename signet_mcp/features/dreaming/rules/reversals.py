"""The operations that end claims whose evidence was taken back."""

from collections.abc import Iterator

from signet_mcp.features.knowledge.claims import Claim, replaces
from signet_mcp.features.knowledge.graph import Graph
from signet_mcp.features.knowledge.log import Scope
from signet_mcp.features.knowledge.operations import GraphOperation, parse_operations
from signet_mcp.features.knowledge.outdated import Ending, ending_of
from signet_mcp.language.choices import unexplained_choice
from signet_mcp.language.reversals import announces_change


def reversed_claims(graph: Graph) -> Iterator[tuple[Scope, GraphOperation]]:
    rows = graph.reversals.by_older
    claims = {claim for row in rows for claim in graph.index.by_row.get(row, ()) if claim.current}
    for claim in sorted(claims, key=lambda claim: claim.id):
        if (ending := ending_of(graph, claim)) and not _is_settled(graph, claim, ending):
            yield claim.slot.scope, _supersession(graph, claim, ending)


def _is_settled(graph: Graph, claim: Claim, ending: Ending) -> bool:
    """The gate has had it already, or it is a flat contradiction, which is a person's to decide."""
    said = (each for each in graph.said_in(claim.slot) if ending.row in each.rows)
    if any(replaces(each, claim.current[-1]) for each in said):
        return True
    project = graph.catalog.label("project", ending.row)
    is_elsewhere = (project is None) != (claim.slot.scope.project is None)
    return is_elsewhere or (bool(claim.rivals) and not announces_change(ending.sentence))


def _supersession(graph: Graph, old: Claim, ending: Ending) -> GraphOperation:
    """Where no new value was read from the newer words, they are the value."""
    read = [
        claim.words.value
        for claim in graph.index.by_row.get(ending.row, ())
        if claim.current and claim.kind == "claim" and not claim.words.is_rule
        if claim.best.said.quotes[0].text == ending.sentence
    ]
    [source] = graph.store.evidence.fetch([ending.row])
    payload = old.words.model_dump(include={"entity", "aspect", "group", "claim"})
    value = min(read, default=unexplained_choice(ending.sentence) or ending.sentence)
    payload |= {"value": value, "old_value": old.words.value}
    evidence = [{"source_ref": source.id, "quote": ending.sentence}]
    draft = {"operation": "supersede_claim_value", "payload": payload, "evidence": evidence}
    return parse_operations([draft])[0]
