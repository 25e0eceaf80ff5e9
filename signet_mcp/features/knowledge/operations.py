"""What a dreamer may ask of the gate, and how the gate says no."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, BeforeValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from signet_mcp import schema as args
from signet_mcp.errors import SignetError
from signet_mcp.schema import Request, parse_request

ContentVerb = Literal[
    "create_entity",
    "add_claim_value",
    "set_claim_value",
    "supersede_claim_value",
    "create_link",
    "update_link",
    "add_assertion",
]
HygieneVerb = Literal[
    "merge_entities",
    "archive_entity",
    "archive_aspect",
    "archive_claim_value",
    "archive_link",
    "flag",
    "decline_attention",
]
Stance = Literal["claims", "believes", "observed", "decided", "prefers", "denies", "questions"]
Fault = Literal[
    "quote_mismatch",
    "scope_mismatch",
    "source_projection",
    "incomplete_transcript",
    "tombstoned",
    "invalid",
]

_VALUE = "entity aspect claim value"
_VALIDITY = "valid_from valid_until"
# Each operation's payload: the fields that it needs, then those that it may have.
PAYLOADS: dict[str, tuple[str, str]] = {
    "create_entity": ("entity", "type aliases"),
    "add_claim_value": (_VALUE, f"group {_VALIDITY}"),
    "set_claim_value": (_VALUE, f"group {_VALIDITY}"),
    "supersede_claim_value": (_VALUE, f"group old_value {_VALIDITY}"),
    "create_link": ("entity to type", _VALIDITY),
    "update_link": ("entity to type", _VALIDITY),
    "add_assertion": ("entity holder stance value", ""),
    "merge_entities": ("entity aliases", ""),
    "archive_entity": ("entity", ""),
    "archive_aspect": ("entity aspect", ""),
    "archive_claim_value": (_VALUE, "group"),
    "archive_link": ("entity to", "type"),
    "flag": ("entity", "aspect group claim value to type aliases"),
    "decline_attention": ("", ""),
}


class Refusal(SignetError):
    """Why the gate rejects an operation, and with it the whole batch."""

    def __init__(self, fault: Fault, cause: str, index: int = 0, verb: object = None) -> None:
        named = f" ({verb})" if isinstance(verb, str) and verb in PAYLOADS else ""
        super().__init__(f"Operation {index}{named}: {fault}: {cause} Nothing was written.")
        self.fault, self.cause, self.index = fault, cause, index

    def at(self, index: int, verb: object) -> "Refusal":
        return Refusal(self.fault, self.cause, index, verb)


def _blank_as_none(value: Any) -> Any:
    """Constrained output fills every field, with "" where it has nothing to say."""
    return None if isinstance(value, str) and not value.strip() else value


_Blank = BeforeValidator(_blank_as_none)
_Name = Annotated[args.Name | None, _Blank]
_Sentence = Annotated[args.Sentence | None, _Blank]


class Payload(Request):
    entity: _Name = Field(None, validation_alias=AliasChoices("entity", "name", "from"))
    aspect: _Name = None
    group: _Name = None
    claim: _Name = None
    value: _Sentence = None
    old_value: _Sentence = Field(None, description="The one value to replace; default: all.")
    to: _Name = Field(None, description="The entity that a link points to.")
    type: _Name = Field(None, description="Of an entity or a link.")
    aliases: list[args.Name] = Field(
        default_factory=list, max_length=20, description="The entity's other names."
    )
    holder: _Name = Field(None, description="Who takes the stance.")
    stance: Annotated[Stance | None, _Blank] = None
    triggers: list[args.Name] = Field(
        default_factory=list, max_length=20, description="A rule's commands or path patterns."
    )
    # The gate takes these from the rule learner alone, which saw the action.
    corrected: SkipJsonSchema[list[args.Name]] = Field(default_factory=list, max_length=20)
    valid_from: Annotated[args.Moment | None, _Blank] = None
    valid_until: Annotated[args.ClosingMoment | None, _Blank] = None


class Citation(Request):
    source_ref: args.Name = Field(description="The id of a memory, turn or document.")
    quote: args.Sentence = Field(description="Its exact words.")


class GraphOperation(Request):
    operation: Literal[ContentVerb, HygieneVerb]
    payload: Annotated[Payload, BeforeValidator(args.decoded)] = Field(default_factory=Payload)
    evidence: list[Citation] = Field(default_factory=list, max_length=10)
    confidence: args.Importance = 1.0
    risk: Literal["low", "medium", "high", "review_required"] = "low"
    provenance: _Name = Field(
        None, description="The flag to spend: attention:<id>, or attention:$<index in this batch>."
    )
    reason: _Sentence = None

    @model_validator(mode="after")
    def _fits_its_operation(self) -> Self:
        needed, optional = (names.split() for names in PAYLOADS[self.operation])
        if self.payload.aspect == "rule":
            optional += ["triggers", "corrected"]
        given = [name for name, value in self.payload if value]
        if missing := [name for name in needed if name not in given]:
            raise ValueError(f"Its payload needs {', '.join(missing)}")
        if unused := [name for name in given if name not in needed + optional]:
            raise ValueError(f"Its payload takes no {', '.join(unused)}")
        start, end = self.payload.valid_from, self.payload.valid_until
        if start and end and start > end:
            raise ValueError("`valid_from` is later than `valid_until`; swap them")
        return self


def parse_operations(raw: Sequence[object]) -> list[GraphOperation]:
    """Operations from decoded JSON. Raises a Refusal that names the first bad one."""
    operations = []
    for index, each in enumerate(raw):
        if not isinstance(each, dict):
            raise Refusal("invalid", "It is not a JSON object.", index)
        try:
            operations.append(parse_request(GraphOperation, each))
        except SignetError as error:
            raise Refusal("invalid", str(error), index, each.get("operation")) from error
    return operations
