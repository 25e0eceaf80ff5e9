"""What a dreamer needs of a language model, and the JSON schema of its answer."""

import json
import re
from dataclasses import dataclass
from typing import Any, Protocol, get_args

from signet_mcp.features.dreaming.dreamer import Flaw
from signet_mcp.features.knowledge.operations import (
    PAYLOADS,
    ContentVerb,
    GraphOperation,
    HygieneVerb,
    Refusal,
    Stance,
    parse_operations,
)
from signet_mcp.schema import MAX_BATCH

Json = dict[str, Any]

_TEXT: Json = {"type": "string"}
_CLAIM_FIELDS = ("entity", "aspect", "group", "claim", "value", "old_value")
# Providers share no code for these, so they are known by their wording.
_ERRORS: dict[Flaw, str] = {
    "too_long": r"context.(?:length|size|window)|prompt is too long",
    "declined": r"content.?(?:filter|policy|management|exists risk)|moderation|flagged"
    r"|usage polic|prohibited.content|data_inspection_failed|prompt injection",
}


@dataclass(frozen=True)
class Question:
    system: str
    request: str
    schema: Json


@dataclass(frozen=True)
class Answer:
    text: str
    tokens: int | None  # In and out, if the provider says.
    flaw: Flaw | None = None


class Model(Protocol):
    def ask(self, question: Question) -> Answer:
        """One request, with no tools. Raises Outage, or Lost if it may have been charged."""


def tokens_in(usage: object, *names: str) -> int | None:
    counts = [usage.get(name) for name in names] if isinstance(usage, dict) else []
    return sum(count for count in counts if isinstance(count, int) and count > 0) or None


def flaw_in(error: str) -> Flaw | None:
    """The flaw that a provider's error names, if the evidence is what it refused."""
    return next((flaw for flaw, words in _ERRORS.items() if re.search(words, error, re.I)), None)


def _object(**properties: Json) -> Json:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _list(items: Json) -> Json:
    return {"type": "array", "items": items}


def _choice(*values: str) -> Json:
    return {"type": "string", "enum": list(values)}


def _answer(verbs: tuple[str, ...], **envelope: Json) -> Json:
    """One variant for each shape of payload, which keeps a provider's grammar small."""
    special = {"aliases": _list(_TEXT), "stance": _choice(*get_args(Stance))}
    variants = [
        _object(
            operation=_choice(*(verb for verb in verbs if PAYLOADS[verb] == shape)),
            payload=_object(**{name: special.get(name, _TEXT) for name in " ".join(shape).split()}),
            **envelope,
            risk=_choice("low", "review_required"),
        )
        for shape in dict.fromkeys(PAYLOADS[verb] for verb in verbs)
    ]
    return _object(operations=_list({"anyOf": variants}))


_CITED = _list(_object(source_ref=_TEXT, quote=_TEXT))
CONTENT = _answer(get_args(ContentVerb), evidence=_CITED)
# For prompts alone, which give rules and facts. Instructions are most of what a request costs.
CLAIMS = _object(
    operations=_list(
        _object(
            operation=_choice("add_claim_value", "set_claim_value", "supersede_claim_value"),
            payload=_object(**dict.fromkeys(_CLAIM_FIELDS, _TEXT)),
            evidence=_CITED,
            risk=_choice("low", "review_required"),
        )
    )
)
HYGIENE = _answer(get_args(HygieneVerb), provenance=_TEXT, reason=_TEXT)


def read_answer(text: str, verbs: tuple[str, ...]) -> list[GraphOperation]:
    """Unconstrained models wrap their JSON in fences, prose or reasoning. Raises a Refusal."""
    text = text.rpartition("</think>")[2]
    try:
        answer, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        raw = answer["operations"]
    except (ValueError, KeyError, RecursionError):
        raw = None
    if not isinstance(raw, list) or len(raw) > MAX_BATCH:
        raise Refusal("invalid", "The answer is not a JSON object with a short `operations` list.")
    operations = parse_operations(raw)
    for index, operation in enumerate(operations):
        if operation.operation not in verbs:
            raise Refusal("invalid", "It is not one of this pass's.", index, operation.operation)
    return operations
