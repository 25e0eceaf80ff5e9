"""The claims of each slot, and the ways in to them."""

from collections import defaultdict
from collections.abc import Iterator

from signet_mcp.knowledge.claims import Claim, Slot
from signet_mcp.knowledge.names import entity_id
from signet_mcp.knowledge.support import content_terms
from signet_mcp.language.terms import terms


class ClaimIndex:
    def __init__(self) -> None:
        self.by_slot: dict[Slot, list[Claim]] = {}
        self.active: set[Claim] = set()  # Of the kind `claim` alone.
        self.superseded: set[Claim] = set()
        self.contested: set[Claim] = set()
        self.by_entity: defaultdict[str, set[Claim]] = defaultdict(set)
        # By what its entity was, or is also, called.
        self.by_name: defaultdict[str, set[Claim]] = defaultdict(set)
        self.by_term: defaultdict[str, set[Claim]] = defaultdict(set)
        self.by_row: defaultdict[int, set[Claim]] = defaultdict(set)
        # The stems of a name -> the entities whose names have just those.
        self.namesakes: defaultdict[frozenset[str], set[str]] = defaultdict(set)

    def replace(self, slot: Slot, claims: list[Claim]) -> None:
        for old in self.by_slot.pop(slot, ()):
            for group in self._groups(old):
                group.discard(old)
        if claims:
            self.by_slot[slot] = claims
        for claim in claims:
            if not self.by_entity.get(slot.entity):
                self.namesakes[frozenset(content_terms(claim.words.entity))].add(slot.entity)
            for group in self._groups(claim):
                group.add(claim)

    def _groups(self, claim: Claim) -> Iterator[set[Claim]]:
        yield self.by_entity[claim.slot.entity]
        if claim.kind == "link":
            yield self.by_entity[claim.slot.key]
        for name in (claim.words.entity, *claim.words.aliases):
            if (named := entity_id(name)) != claim.slot.entity:
                yield self.by_name[named]
        for row in {row for statement in claim.statements for row in statement.rows}:
            yield self.by_row[row]
        if claim.rivals:
            yield self.contested
        if claim.status == "superseded":
            yield self.superseded
        if claim.status == "active" and claim.kind == "claim":
            yield self.active
        if claim.status == "active" and claim.kind != "entity":
            for term in set(terms(" ".join(claim.words.texts()))):
                yield self.by_term[term]
