"""A memory as another tool or a person wrote it down, and the names that its fields go by."""

import json
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from signet_sync.dates import parse_date
from signet_sync.errors import SyncError

# Our name, then the others that mean the same, best first.
NAMES = {
    "content": ("content", "memory", "text", "note", "fact", "body", "observation", "description"),
    "type": ("type", "memory_type", "category"),
    "tags": ("tags", "tag", "labels", "categories", "keywords"),
    "hints": ("hints", "hint"),
    "importance": ("importance",),
    "pinned": ("pinned", "pin", "critical"),
    "private": ("private",),
    "scope": ("scope",),
    "project": ("project",),
    "occurred_at": ("occurred_at", "date", "time", "created_at", "created", "timestamp", "when"),
    "valid_from": ("valid_from",),
    "valid_until": ("valid_until", "expires", "expires_at"),
    "structured": ("structured",),
}
DATES = ("occurred_at", "valid_from", "valid_until")
_YES, _NO = ("true", "yes", "y", "1", "x", "on"), ("false", "no", "n", "0", "off")
_NOTHING = ("", "null", "none", "nan", "n/a", "na", "#n/a", "-")


@dataclass(frozen=True)
class Row:
    place: str  # Such as "line 3", for a message.
    fields: Mapping[str, Any]


@dataclass(frozen=True)
class Rejection:
    place: str
    cause: str


def known_fields(written: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that mean something to us, under our names, leaving out the empty ones."""
    metadata = next((v for k, v in written.items() if plain_name(k) == "metadata"), None)
    merged = {**metadata, **written} if isinstance(metadata, dict) else written
    given = {plain_name(name): value for name, value in merged.items()}
    fields = {}
    for name, spellings in NAMES.items():
        values = (given.get(plain_name(spelling)) for spelling in spellings)
        present = [value for value in values if not _is_empty(name, value)]
        if present:
            fields[name] = present[0]
    return fields


def plain_name(name: str) -> str:
    """The same for `created_at`, `createdAt` and ` Created At `."""
    return re.sub(r"[\W_]", "", name.casefold())


def typed_fields(fields: Mapping[str, Any], day_first: bool | None) -> dict[str, Any]:
    """The arguments of `memory_store`. Raises SyncError for a value that cannot be read."""
    if not isinstance(fields.get("content"), str):
        raise SyncError("it has no text; put that in a field named content")
    typed = dict(fields)
    for name, value in fields.items():
        if name in DATES:
            typed[name] = (
                parse_date(str(value), day_first).isoformat().removesuffix("T00:00:00+00:00")
            )
        elif name in ("pinned", "private"):
            typed[name] = _flag(name, value)
        elif name == "importance":
            typed[name] = _share(value)
        elif name == "tags" and isinstance(value, str):
            typed[name] = _tags(value)
        elif name == "scope":
            typed[name] = "global" if str(value).strip().lower() == "global" else None
    return typed


def _is_empty(name: str, value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip() or (name != "content" and value.strip().lower() in _NOTHING)
    return value is None


def _flag(name: str, value: Any) -> bool:
    word = str(value).strip().lower().removesuffix(".0")
    if word not in _YES + _NO:
        raise SyncError(f"{name} is {str(value)[:40]!r}; write true or false")
    return word in _YES


def _share(value: Any) -> float:
    text = unicodedata.normalize("NFKC", str(value)).strip().replace(",", ".")
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError as error:
        raise SyncError(f"importance is {text[:40]!r}; write a number from 0 to 1") from error


def _tags(text: str) -> Any:
    try:
        return json.loads(text) if text.lstrip().startswith("[") else re.split(r"[,;|]", text)
    except (ValueError, RecursionError):
        return re.split(r"[,;|]", re.sub(r"[\[\]'\"]", "", text))
