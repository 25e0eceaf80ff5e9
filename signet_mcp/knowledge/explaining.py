"""Answering "why do you believe this?"."""

from typing import Self

from pydantic import model_validator
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import arguments as args
from signet_mcp.errors import SignetError
from signet_mcp.knowledge.claims import Claim
from signet_mcp.knowledge.paging import Scoped, require_entities
from signet_mcp.knowledge.records import ClaimRecord, QuoteRecord, claim_record, quote_records
from signet_mcp.knowledge.view import View, view_of
from signet_mcp.operation import Call, Reply, operation
from signet_store.store import Store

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
    versions: list[Proven]  # The key's other values, newest first.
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


@operation("signet_explain_claim", "read")
def explain_claim(call: Call, request: ExplainRequest) -> Explanation:
    if request.id:
        view = view_of(call, all_projects=True)
        claim = view.claim(request.id)
    else:
        claim = _named(view := request.view(call), request)
    others = [other for other in view.graph.index.by_slot[claim.slot] if other is not claim]
    others.sort(key=lambda other: (other in claim.rivals, other.time, other.id), reverse=True)
    shown = others[:MOST_OTHER_VALUES]
    return Explanation(
        claim=_proven(call.store, claim, MOST_QUOTES),
        rivals=[_proven(call.store, other, 1) for other in shown if other in claim.rivals],
        versions=[_proven(call.store, other, 1) for other in shown if other not in claim.rivals],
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


def _proven(store: Store, claim: Claim, most: int) -> Proven:
    ordered = dict.fromkeys([claim.best, *reversed(claim.statements)])
    quotes = [quote for each in list(ordered)[:most] for quote in quote_records(store, each)]
    record = claim_record(store, claim)
    return Proven(**dict(record), quotes=quotes[:MOST_QUOTES], times_said=len(ordered))
