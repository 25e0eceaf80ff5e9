"""Argument types that several operations share, and the limits on them."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, WithJsonSchema

MAX_MEMORY_BYTES = 1024 * 1024
MAX_QUERY_BYTES = 64 * 1024
MAX_LIMIT = 200
MAX_BATCH = 100


def bounded(limit: int, name: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not text.strip():
            raise ValueError("it is blank; give some text")
        if len(text) > limit or len(text.encode()) > limit:
            raise ValueError(f"it is over the limit of {name}; shorten or split it")
        return text

    return check


def parse_moment(value: object, *, end_of_day: bool = False) -> datetime:
    """ISO 8601, in UTC unless it says otherwise."""
    text = value.isoformat() if isinstance(value, datetime) else str(value).strip()
    try:
        moment = datetime.fromisoformat(text.upper())
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        moment = datetime.min
    if moment.year < 1000:
        raise ValueError(
            f"{text[:40]!r} is not a date; write it like 2026-03-01 or 2026-03-01T09:00:00Z"
        )
    is_whole_day = len(text) <= len("2026-03-01")
    return moment + timedelta(days=1, microseconds=-1) if end_of_day and is_whole_day else moment


def format_moment(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def decoded(value: Any) -> Any:
    """Models often send a list or an object as its JSON text."""
    if isinstance(value, str) and value.lstrip().startswith(("[", "{")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _one_or_many(value: Any) -> Any:
    value = decoded(value)
    return [value] if isinstance(value, str) else value


def normal_tags(tags: list[str]) -> list[str]:
    parts = (re.sub(r"\s+", " ", part).strip().lower() for tag in tags for part in tag.split(","))
    return list(dict.fromkeys(part for part in parts if part))


_AS_TEXT = WithJsonSchema({"type": "string"})

require_memory_size = bounded(MAX_MEMORY_BYTES, "1 MB")

Content = Annotated[str, AfterValidator(require_memory_size)]
Query = Annotated[str, AfterValidator(bounded(MAX_QUERY_BYTES, "64 kB"))]
Sentence = Annotated[str, AfterValidator(bounded(2048, "2 kB")), AfterValidator(str.strip)]
Name = Annotated[str, AfterValidator(bounded(256, "256 bytes")), AfterValidator(str.strip)]
Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT)]
Offset = Annotated[int, Field(ge=0)]
Importance = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)]
Moment = Annotated[datetime, BeforeValidator(parse_moment), _AS_TEXT]
# For the end of a span, where a bare date includes its whole day.
ClosingMoment = Annotated[
    datetime, BeforeValidator(lambda value: parse_moment(value, end_of_day=True)), _AS_TEXT
]
Ids = Annotated[list[Name], Field(max_length=MAX_LIMIT), BeforeValidator(_one_or_many)]
Sentences = Annotated[list[Sentence], Field(max_length=20), BeforeValidator(_one_or_many)]
Tags = Annotated[
    list[Annotated[str, Field(max_length=256)]],
    Field(max_length=50),
    BeforeValidator(_one_or_many),
]

# A time in a reply.
Timestamp = Annotated[datetime, PlainSerializer(format_moment)]
