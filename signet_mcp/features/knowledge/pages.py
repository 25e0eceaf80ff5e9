"""The graph for the dashboard: with what no longer holds, and why, which a model is spared."""

from collections import Counter
from collections.abc import Iterable, Iterator

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import project_label
from signet_mcp.core.visibility import deliverable_note
from signet_mcp.features.knowledge.browse import (
    MOST_QUOTES,
    EntityRecord,
    Proven,
    entity_record,
    find_entities,
    proven,
)
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import entity_id, plain_name
from signet_mcp.features.knowledge.outdated import successors
from signet_mcp.features.knowledge.replies import (
    ClaimRecord,
    Page,
    Paged,
    claim_record,
    require_entities,
)
from signet_mcp.features.knowledge.review import forgotten_statements
from signet_mcp.features.knowledge.view import View
from signet_mcp.schema import Record
from signet_mcp.text import one_line

MOST_NEIGHBOURS = 8  # In each direction.


class Entity(EntityRecord):
    earlier: int = 0  # Values that are not current.
    forgotten: int = 0


class EntitiesRequest(Paged):
    query: args.Name | None = None


class Entities(Page):
    entities: list[Entity]

    def lines(self) -> list[str]:
        return [entity.line() for entity in self.entities]


@operation("entities_page", "read", "operator")
def list_entities(call: Call, request: EntitiesRequest, knowledge: KnowledgeBase) -> Entities:
    """Those of which nothing is believed any more come last."""
    view = request.view(call, knowledge)
    known, forgotten = find_entities(view, request.query, with_earlier=True), _forgotten(view)
    names = (name for name in forgotten if plain_name(request.query or name) in plain_name(name))
    gone = [name for name in names if not view.entities_named(name)]
    entities, page = request.page([*known, *gone], lambda each: _entity(view, each, forgotten))
    return Entities(entities=entities, **page)


def _forgotten(view: View) -> Counter[str]:
    """How many values each entity has lost, by its name."""
    names = [each.said.words.entity for each in forgotten_statements(view) if each.said.words]
    spelling = {entity_id(name): name for name in names}
    return Counter(spelling[entity_id(name)] for name in names)


def _entity(view: View, entity: str, forgotten: Counter[str]) -> Entity:
    """By its id, or by its name if all of it was forgotten."""
    if not view.knows(entity):
        nothing = EntityRecord(id="", name=entity, type=None, aliases=[], claims=0, links=0)
        return Entity(**dict(nothing), forgotten=forgotten[entity])
    return Entity(
        **dict(entity_record(view, entity)),
        earlier=sum(c.status != "active" and c.kind != "entity" for c in view.touching([entity])),
        forgotten=sum(count for name, count in forgotten.items() if entity_id(name) == entity),
    )


class EntityRequest(Paged):
    entity: args.Name


class Neighbour(Record):
    name: str
    relations: list[str]


class EntityPage(Page):
    entity: Entity
    claims: list[ClaimRecord]  # Of every kind, the current ones first.
    incoming: list[Neighbour]
    outgoing: list[Neighbour]
    more_neighbours: int

    def lines(self) -> list[str]:
        return [self.entity.line(), *(claim.line() for claim in self.claims)]


@operation("entity_page", "read", "operator")
def show_entity(call: Call, request: EntityRequest, knowledge: KnowledgeBase) -> EntityPage:
    view = request.view(call, knowledge)
    forgotten = _forgotten(view)
    gone = {name for name in forgotten if entity_id(name) == entity_id(request.entity)}
    named = view.entities_named(request.entity) or gone or require_entities(view, request.entity)
    found = [claim for claim in view.touching(named) if claim.kind != "entity"]
    found.sort(key=lambda claim: (claim.status != "active", claim.kind != "claim", claim.kind))
    links = [claim for claim in found if claim.kind == "link" and claim.status == "active"]
    outgoing = _neighbours((c.words.to, c) for c in links if c.slot.entity in named)
    incoming = _neighbours((c.words.entity, c) for c in links if c.slot.entity not in named)
    claims, page = request.page(found, lambda claim: _record(view, claim))
    return EntityPage(
        entity=_entity(view, min(named), forgotten),
        claims=claims,
        incoming=incoming[:MOST_NEIGHBOURS],
        outgoing=outgoing[:MOST_NEIGHBOURS],
        more_neighbours=len(incoming[MOST_NEIGHBOURS:]) + len(outgoing[MOST_NEIGHBOURS:]),
        **page,
    )


def _neighbours(ends: Iterable[tuple[str, Claim]]) -> list[Neighbour]:
    found: dict[str, Neighbour] = {}
    for name, link in ends:
        neighbour = found.setdefault(entity_id(name), Neighbour(name=name, relations=[]))
        neighbour.relations = list(dict.fromkeys([*neighbour.relations, link.words.value]))
    return list(found.values())


def _record(view: View, claim: Claim) -> ClaimRecord:
    record = claim_record(view.store, claim)
    record.project = project_label(view.store, claim.slot.scope.project)
    return record


class ClaimRequest(Paged):
    id: args.Name


class Version(Proven):
    reason: str | None  # Its dreamer's.
    replaced_by: ClaimRecord | None


class ClaimPage(Page):
    claim: Version
    rivals: list[Version]
    versions: list[Version]  # A page of the other values: the current ones, then the newest.

    def lines(self) -> list[str]:
        return [each.line() for each in (self.claim, *self.rivals, *self.versions)]


@operation("claim_page", "read", "operator")
def show_claim(call: Call, request: ClaimRequest, knowledge: KnowledgeBase) -> ClaimPage:
    view = request.view(call, knowledge)
    claim = view.claim(request.id)
    others = view.visible(view.graph.index.by_slot[claim.slot])
    others = [each for each in others if each is not claim and each not in claim.rivals]
    others.sort(key=lambda each: (bool(each.current), each.statements[-1].order), reverse=True)
    versions, page = request.page(others, lambda other: _version(view, other, 1))
    return ClaimPage(
        claim=_version(view, claim, MOST_QUOTES),
        rivals=[_version(view, rival, 1) for rival in view.visible(claim.rivals)],
        versions=versions,
        **page,
    )


def _version(view: View, claim: Claim, quotes: int) -> Version:
    store = view.store
    [source] = store.evidence.fetch(claim.best.rows[:1])
    reason = deliverable_note(store, source, claim.best.said.reason)
    later = view.visible(successors(view.graph, claim)) if claim.status == "superseded" else []
    return Version(
        **dict(proven(store, claim, quotes)) | dict(_record(view, claim)),
        reason=reason and one_line(reason, 300),
        replaced_by=_record(view, later[-1]) if later else None,
    )


class Side(ClaimRecord):
    dispute: int


class Disputes(Page):
    claims: list[Side]
    disputes: int  # A page's `limit` and `offset` count these, and `total` their claims.

    def lines(self) -> list[str]:
        return [claim.line() for claim in self.claims]


@operation("knowledge_contradictions", "read", "readonly", remote=True)
def list_disputes(call: Call, request: Paged, knowledge: KnowledgeBase) -> Disputes:
    """Every side of each, next to each other."""
    view = request.view(call, knowledge)
    disputes = list(_disputes(view.visible(view.graph.index.contested)))
    stop = request.offset + request.limit
    return Disputes(
        claims=[
            Side(**dict(_record(view, claim)), dispute=number)
            for number, sides in list(enumerate(disputes))[request.offset : stop]
            for claim in sides
        ],
        disputes=len(disputes),
        total=sum(map(len, disputes)),
        next_offset=stop if stop < len(disputes) else None,
    )


def _disputes(contested: Iterable[Claim]) -> Iterator[list[Claim]]:
    """Claims that are rivals, directly or through another. One slot may hold several disputes."""
    left = dict.fromkeys(sorted(contested, key=lambda c: (c.slot[1:], c.time, c.id)))
    for first in list(left):
        sides, reached = [], [first]
        for claim in reached:
            if claim in left:
                del left[claim]
                sides.append(claim)
                reached.extend(claim.rivals)
        if sides:
            yield sides
