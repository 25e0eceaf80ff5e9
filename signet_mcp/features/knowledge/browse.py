"""Reading the graph: entities, claims, neighbours, and why a claim is believed."""

from collections import Counter
from typing import Literal, Self

from pydantic import model_validator
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import schema as args
from signet_mcp.core.operation import Call, operation
from signet_mcp.errors import SignetError
from signet_mcp.features.knowledge.claims import Claim
from signet_mcp.features.knowledge.knowledge_base import KnowledgeBase
from signet_mcp.features.knowledge.log import entity_id, plain_name
from signet_mcp.features.knowledge.replies import (
    ClaimRecord,
    Page,
    Paged,
    QuoteRecord,
    Scoped,
    claim_record,
    quote_records,
    require_entities,
)
from signet_mcp.features.knowledge.view import View, view_of
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import counted
from signet_store.store import Store

MOST_ALIASES = 20


class EntityRecord(Record):
    id: str
    name: str
    type: str | None
    aliases: list[str]
    claims: int
    links: int

    def line(self) -> str:
        also = f"also {', '.join(self.aliases)}" if self.aliases else None
        sizes = counted(self.claims, "claim"), counted(self.links, "link") if self.links else None
        return f"{self.name} ({', '.join(filter(None, (self.type, also, *sizes)))})"


def entity_record(view: View, entity: str) -> EntityRecord:
    active = [claim for claim in view.touching([entity]) if claim.status == "active"]
    own, name = [claim for claim in active if claim.slot.entity == entity], view.name_of(entity)
    typed = [claim for claim in own if claim.kind == "entity" and claim.words.value != "unknown"]
    names = {entity_id(n): n for claim in own for n in (claim.words.entity, *claim.words.aliases)}
    kinds = Counter(claim.kind for claim in active)
    return EntityRecord(
        id=entity,
        name=name,
        type=max(typed, key=lambda claim: claim.best.order).words.value if typed else None,
        aliases=sorted(n for key, n in names.items() if key != entity_id(name))[:MOST_ALIASES],
        claims=kinds["claim"],
        links=kinds["link"],
    )


class TreeRequest(Paged):
    """List the known entities, or outline one entity's aspects and claim keys."""

    entity: args.Name | None = None
    query: SkipJsonSchema[args.Name | None] = None


class Branch(Record):
    aspect: str
    group: str
    claim: str
    values: int


class Tree(Page):
    entities: list[EntityRecord]
    branches: list[Branch]

    def lines(self) -> list[str]:
        lines, above = [entity.line() for entity in self.entities], None
        for branch in self.branches:
            if (heading := " / ".join(filter(None, (branch.aspect, branch.group)))) != above:
                lines.append(f"  {(above := heading)}")
            lines.append(f"    {branch.claim}" + f" ({branch.values} values)" * (branch.values > 1))
        return lines


@operation("knowledge_tree", "read", "readonly", remote=True)
def knowledge_tree(call: Call, request: TreeRequest, knowledge: KnowledgeBase) -> Tree:
    view = request.view(call, knowledge)
    if request.entity is None:
        found = find_entities(view, request.query)
        entities, page = request.page(found, lambda entity: entity_record(view, entity))
        return Tree(entities=entities, branches=[], **page)
    named = require_entities(view, request.entity)
    keys: dict[str, list[Claim]] = {}
    for claim in view.touching(named):
        if claim.kind == "claim" and claim.status == "active":
            keys.setdefault(claim.slot.key, []).append(claim)
    branches, page = request.page(list(keys.values()), _branch)
    return Tree(entities=[entity_record(view, e) for e in sorted(named)], branches=branches, **page)


def find_entities(view: View, query: str | None, *, with_earlier: bool = False) -> list[str]:
    """By a part of a name or an alias. Those with the most to say first."""
    sizes = {}
    for entity, claims in view.graph.index.by_entity.items():
        active = view.visible(claim for claim in claims if claim.status == "active")
        is_known = active or (with_earlier and view.knows(entity))
        if is_known and (not query or _is_called(view, entity, query)):
            sizes[entity] = len(active)
    return sorted(sizes, key=lambda entity: (-sizes[entity], entity))


def _is_called(view: View, entity: str, part: str) -> bool:
    record = entity_record(view, entity)
    return any(plain_name(part) in plain_name(name) for name in (record.name, *record.aliases))


def _branch(values: list[Claim]) -> Branch:
    words = values[0].words
    return Branch(aspect=words.aspect, group=words.group, claim=words.claim, values=len(values))


class ClaimsRequest(Paged):
    """List what is believed of an entity, with how far each claim is trusted."""

    entity: args.Name
    aspect: args.Name | None = None
    group: SkipJsonSchema[str | None] = None
    status: Literal["active", "superseded", "all"] = "active"


class Claims(Page):
    claims: list[ClaimRecord]

    def lines(self) -> list[str]:
        return [claim.line() for claim in self.claims]


@operation("knowledge_list_claims", "read", "readonly", remote=True)
def list_claims(call: Call, request: ClaimsRequest, knowledge: KnowledgeBase) -> Claims:
    """An unknown entity has no claims, as has one whose claims were all forgotten."""
    view = request.view(call, knowledge)
    found = [
        claim
        for claim in view.touching(view.entities_named(request.entity))
        if claim.kind == "claim"
        and request.status in (claim.status, "all")
        and claim.words.is_under(request.aspect, request.group)
    ]
    claims, page = request.page(found, lambda claim: claim_record(call.store, claim))
    return Claims(claims=claims, **page)


class ExpandRequest(Paged):
    """All that is known of an entity now: its claims, its links, and who asserts what of it."""

    entity: args.Name


class Expansion(Page):
    entities: list[EntityRecord]
    claims: list[ClaimRecord]
    links: list[ClaimRecord]
    assertions: list[ClaimRecord]

    def lines(self) -> list[str]:
        known = (*self.claims, *self.links, *self.assertions)
        return [*(each.line() for each in self.entities), *(f"  {each.line()}" for each in known)]


@operation("knowledge_expand", "read", "readonly", remote=True)
def expand_entity(call: Call, request: ExpandRequest, knowledge: KnowledgeBase) -> Expansion:
    view = request.view(call, knowledge)
    named = require_entities(view, request.entity)
    found = [c for c in view.touching(named) if c.status == "active" and c.kind != "entity"]
    records, page = request.page(found, lambda claim: claim_record(call.store, claim))
    return Expansion(
        entities=[entity_record(view, entity) for entity in sorted(named)],
        claims=[record for record in records if record.kind is None],
        links=[record for record in records if record.kind == "link"],
        assertions=[record for record in records if record.kind == "assertion"],
        **page,
    )


class EntityResource(Request):
    name: args.Name


@operation("entity_resource", "read", "readonly", remote=True)
def read_entity(call: Call, request: EntityResource, knowledge: KnowledgeBase) -> Expansion:
    return expand_entity.run(call, ExpandRequest(entity=request.name), knowledge)


MOST_QUOTES = 5
MOST_OTHER_VALUES = 8


class ExplainRequest(Scoped):
    """Why a claim is believed: its quotes and sources, earlier versions and rivals.
    Give its `id`, or `entity` and `claim`."""

    id: args.Name | None = None
    entity: args.Name | None = None
    claim: args.Name | None = None
    aspect: SkipJsonSchema[args.Name | None] = None
    group: SkipJsonSchema[str | None] = None

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if not (self.id or (self.entity and self.claim)):
            raise ValueError("Give a claim's `id`, or its `entity` and `claim`")
        return self


class Proven(ClaimRecord):
    quotes: list[QuoteRecord]
    times_said: int

    def lines(self) -> list[str]:
        more = [f"  Said {self.times_said} times in all."] * (self.times_said > len(self.quotes))
        return [self.line(), *(f"  {quote.line()}" for quote in self.quotes), *more]


class Explanation(Reply):
    claim: Proven
    rivals: list[Proven]
    versions: list[Proven]  # The key's other values: the current ones, then the newest.
    more_values: int

    def text(self) -> str:
        lines = self.claim.lines()
        for heading, others in (
            ("Contradicted by:", self.rivals),
            ("Other values:", self.versions),
        ):
            lines += [heading] * bool(others)
            lines += [f"  {line}" for other in others for line in other.lines()]
        more = f"{self.more_values} more: knowledge_list_claims with status=all lists them."
        return "\n".join([*lines, *([more] if self.more_values else [])])


@operation("signet_explain_claim", "read", "readonly", remote=True)
def explain_claim(call: Call, request: ExplainRequest, knowledge: KnowledgeBase) -> Explanation:
    if request.id:
        view = view_of(call, knowledge, all_projects=True)
        claim = view.claim(request.id)
    else:
        claim = _named(view := request.view(call, knowledge), request)
    others = [other for other in view.graph.index.by_slot[claim.slot] if other is not claim]
    others.sort(key=lambda o: (o in claim.rivals, bool(o.current), o.time, o.id), reverse=True)
    shown = others[:MOST_OTHER_VALUES]
    return Explanation(
        claim=proven(call.store, claim, MOST_QUOTES),
        rivals=[proven(call.store, other, 1) for other in shown if other in claim.rivals],
        versions=[proven(call.store, other, 1) for other in shown if other not in claim.rivals],
        more_values=len(others) - len(shown),
    )


def _named(view: View, request: ExplainRequest) -> Claim:
    """The key's current value; this project's, where there is a global one too."""
    found = [
        claim
        for claim in view.touching(require_entities(view, request.entity or ""))
        if claim.kind == "claim"
        and claim.words.is_under(request.aspect, request.group, request.claim)
    ]
    if len({claim.slot.key for claim in found}) != 1:
        raise SignetError(
            f"{request.entity} has {'several claims' if found else 'no claim'} named "
            f"{request.claim!r}. List its claims, then pass an `id`."
        )
    return max(
        found,
        key=lambda c: (bool(c.current), c.trust != "disputed", bool(c.slot.scope.project), c.time),
    )


def proven(store: Store, claim: Claim, most: int) -> Proven:
    ordered = dict.fromkeys([claim.best, *reversed(claim.statements)])
    quotes = [quote for each in list(ordered)[:most] for quote in quote_records(store, each)]
    record = claim_record(store, claim)
    return Proven(**dict(record), quotes=quotes[:MOST_QUOTES], times_said=len(ordered))
