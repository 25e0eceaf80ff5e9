"""Requests and replies: their base classes, the argument types that they share, and limits."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    WithJsonSchema,
)

from signet_mcp.errors import SignetError
from signet_mcp.json_limits import require_sound

MAX_MEMORY_BYTES = 1024 * 1024
MAX_QUERY_BYTES = 64 * 1024
MAX_LIMIT = 200
MAX_BATCH = 100
CLAIM = "c_"  # How the id of a claim begins.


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


def one_or_many(value: Any) -> Any:
    value = decoded(value)
    return [value] if isinstance(value, str) else value


def normal_tags(tags: list[str]) -> list[str]:
    """Tags are shown as `#ops`, so that is how people write them too."""
    written = (part for tag in tags for part in re.split(r",|\s#(?=[^\W\d])", tag))
    parts = (" ".join(part.split()).lstrip("# ").lower() for part in written)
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
Ids = Annotated[list[Name], Field(max_length=MAX_LIMIT), BeforeValidator(one_or_many)]
Sentences = Annotated[list[Sentence], Field(max_length=20), BeforeValidator(one_or_many)]
Tags = Annotated[
    list[Annotated[str, Field(max_length=256)]],
    Field(max_length=50),
    BeforeValidator(one_or_many),
]

# A time in a reply.
Timestamp = Annotated[datetime, PlainSerializer(format_moment)]


class Request(BaseModel):
    """An operation's arguments. For a tool, the docstring is what the model reads."""

    model_config = ConfigDict(extra="forbid", defer_build=True)


class Record(BaseModel):
    """A part of a reply."""

    model_config = ConfigDict(defer_build=True)


class Reply(Record):
    def text(self) -> str:
        """The same answer, compact and complete, for a reader who gets no structure."""
        raise NotImplementedError


class Text(Reply):
    """The reply of an operation that only produces prose, such as a prompt."""

    content: str

    def text(self) -> str:
        return self.content


@dataclass(frozen=True)
class LocalOperation:
    """One that the harness's own server runs. The leader does not know it."""

    name: str
    request: type[Request]


RequestT = TypeVar("RequestT", bound=Request)


def parse_request(request: type[RequestT], arguments: Mapping[str, Any]) -> RequestT:
    require_sound(arguments)
    # Some models send null for every argument that they mean to leave out.
    given = {k: v for k, v in arguments.items() if v is not None or k not in request.model_fields}
    try:
        return request.model_validate(given)
    except ValidationError as error:
        faults = "; ".join(_describe(fault, request) for fault in error.errors()[:3])
        raise SignetError(f"{faults}.") from error


def _describe(fault: Mapping[str, Any], request: type[Request]) -> str:
    place = ".".join(str(part)[:60] for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        known = ", ".join(request.model_fields) or "none"
        return f"Unknown argument `{place}`" + (f" (known: {known})" if "." not in place else "")
    if fault["type"] == "missing":
        return f"Missing argument `{place}`"
    cause = str(fault["msg"]).removeprefix("Value error, ")
    return f"Invalid `{place}`: {cause[0].lower()}{cause[1:]}" if place else cause
