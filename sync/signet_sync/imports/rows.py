"""A memory as another tool or a person wrote it down, and the names that its fields go by."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from signet_sync.dates import parse_date
from signet_sync.errors import SyncError
from signet_sync.imports.negation import is_negative, under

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
    "valid_until": (
        *("valid_until", "expires", "expires_at", "expiration_date", "expiration", "expiry"),
        *("expiry_date", "expires_on", "expire_at", "expired_at", "valid_to", "invalid_at"),
        "forget_after",
    ),
    "structured": ("structured",),
}
DATES = ("occurred_at", "valid_from", "valid_until")
_YES, _NO = ("true", "yes", "y", "1", "x", "on"), ("false", "no", "n", "0", "off")
_NOTHING = ("", "null", "none", "nan", "n/a", "na", "#n/a", "-")
# What programs write in a date that was never set. The last is Go's zero time.
_NO_DATE = ("0", "false", "never", "0000-00-00", "0000-00-00 00:00:00", "0001-01-01t00:00:00z")

# Each may be a `state` or `status`, or name a column: `deleted`, `is_deleted`, `deleted_at`.
RETIRED = (
    *("deleted", "archived", "removed", "trashed", "forgotten", "expired", "superseded", "stale"),
    *("inactive", "paused", "disabled", "invalidated", "retracted", "obsolete", "deprecated"),
)
_RETIRED_FLAGS = {name: word for word in RETIRED for name in (word, f"is{word}", f"{word}by")}
# The date of an expiry is read as `valid_until` instead.
_RETIRED_DATES = {w + end: w for w in RETIRED for end in ("at", "on", "date") if w != "expired"}
_LIVE_FLAGS = ("active", "isactive", "enabled", "islatest")
# The original Signet's `source_type` for a document's chunk, and for what its own models wrote.
UNVERIFIED_SOURCES = (
    *("document", "extract", "aggregate-recall", "session_end", "checkpoint", "dreaming"),
)


@dataclass(frozen=True)
class Row:
    place: str  # Such as "line 3", for a message.
    fields: Mapping[str, Any]
    # Whether it is a document's text or a model's own inference, which nobody saved on purpose.
    unverified: bool = False
    # How an earlier release misread it, as changes to `fields`. Importing again corrects those.
    earlier: Sequence[Mapping[str, Any]] = ()

    def reworded(self, labels: list[str]) -> "Row":
        """With the labels that govern it in front of its text."""
        bare = self.fields["content"]
        if (content := under(labels, bare)) == bare:
            return self
        earlier = self.earlier or [{"content": bare}]
        return replace(self, fields={**self.fields, "content": content}, earlier=earlier)


@dataclass(frozen=True)
class Rejection:
    place: str
    cause: str


class Skipped(Rejection):
    """Left out on purpose: nothing is wrong with it."""


def row_of(place: str, written: Mapping[str, Any]) -> Row | Rejection:
    """One record of another tool, with what its other fields say about its text."""
    given, fields = _by_plain_name(written), known_fields(written)
    if state := _retired_state(given):
        return Skipped(place, state)
    row = Row(place, fields, unverified=is_unverified(written))
    if "valid_until" in fields and not given.keys() & {"validuntil", "expires", "expiresat"}:
        row = replace(row, earlier=[{"valid_until": None}])
    if not isinstance(fields.get("content"), str):
        return row
    labels = (given.get(name) for name in ("section", "heading", "category", "type", "kind"))
    return row.reworded(
        [each for each in labels if isinstance(each, str) and is_negative(each)][:1]
    )


def is_unverified(written: Mapping[str, Any]) -> bool:
    """By the original Signet's columns, which its database and its export bundle share."""
    return (
        written.get("type") == "document_chunk"
        or written.get("memory_kind") == "derived"
        or written.get("source_type") in UNVERIFIED_SOURCES
    )


def _retired_state(given: Mapping[str, Any]) -> str | None:
    words = {name: str(value)[:40].strip().lower() for name, value in given.items()}
    states = [words.get(name) for name in ("state", "status", "visibility")]
    for name, value in given.items():
        # A restored row keeps the date on which it was retired.
        mark = _RETIRED_FLAGS.get(name) or ("active" not in states and _RETIRED_DATES.get(name))
        if mark and _is_set(value):
            return mark
        if name in _LIVE_FLAGS and words[name] in _NO:
            return "inactive"
    return next((state for state in states if state in RETIRED), None)


def _is_set(value: Any) -> bool:
    word = str(value).strip().lower().removesuffix(".0")
    return bool(value) and word not in (*_NOTHING, *_NO, *_NO_DATE, "f")


def _by_plain_name(written: Mapping[str, Any]) -> dict[str, Any]:
    metadata = next((v for k, v in written.items() if plain_name(k) == "metadata"), None)
    merged = {**metadata, **written} if isinstance(metadata, dict) else written
    return {plain_name(name): value for name, value in merged.items()}


def known_fields(written: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that mean something to us, under our names, leaving out the empty ones."""
    given, fields = _by_plain_name(written), {}
    for name, spellings in NAMES.items():
        values = (given.get(plain_name(spelling)) for spelling in spellings)
        present = [value for value in values if value is not None and not _is_empty(name, value)]
        if present:
            fields[name] = present[0]
    return fields


@lru_cache(maxsize=1024)  # Every row of a file has the same names.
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
    if name in DATES and str(value).strip().lower() in _NO_DATE:
        return True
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
