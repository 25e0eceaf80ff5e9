"""The JSON exports of claude-mem and engram. Both keep their memories under `observations`."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from signet_sync.imports.negation import is_bare_negation
from signet_sync.imports.rows import Rejection, Row, Skipped, row_of

SUMMARY_PARTS = (
    "request",
    "investigated",
    "learned",
    "completed",
    "next_steps",
    "notes",
    "summary",
)


def is_observation_export(value: Any) -> bool:
    # An entity of the reference MCP memory server has observations too, and a name.
    return isinstance(value, dict) and "observations" in value and "name" not in value


def read_observations(export: Mapping[str, Any]) -> Iterator[Row | Rejection]:
    for place, item in _numbered(export, "observations", "observation"):
        yield _observation(place, item)
    for name, noun in (("summaries", "summary"), ("sessions", "session")):
        for place, item in _numbered(export, name, noun):
            yield from _summary(place, item)
    for place, _ in _numbered(export, "prompts", "prompt"):
        yield Skipped(place, "prompt")


def _observation(place: str, item: Mapping[str, Any]) -> Row | Rejection:
    title, subtitle = _text(item.get("title")), _text(item.get("subtitle"))
    # engram has one `content`. claude-mem has a narrative and facts, or in old rows a `text`.
    content = _text(item.get("content"))
    if not content:
        body = _text(item.get("narrative")) or _text(item.get("text")) or subtitle
        facts = [f"- {fact}" for fact in _strings(item.get("facts"))]
        content = "\n".join(filter(None, [title, body, *facts]))
    is_everywhere = item.get("scope") in ("personal", "global")
    read = {
        "content": content,
        "hints": [hint[:300] for hint in (title, subtitle) if hint and hint not in content],
        "tags": _strings(item.get("concepts")),
        "created_at": item.get("created_at") or item.get("created_at_epoch"),
        "scope": "global" if is_everywhere else None,
    }
    row = row_of(place, {**item, **read})
    return row.reworded([title]) if isinstance(row, Row) and is_bare_negation(title) else row


def _summary(place: str, item: Mapping[str, Any]) -> Iterator[Row | Rejection]:
    """A model's account of a session: worth finding, but not a standing fact."""
    parts = ((name.replace("_", " ").capitalize(), _text(item.get(name))) for name in SUMMARY_PARTS)
    if content := "\n".join(f"{name}: {text}" for name, text in parts if text):
        when = item.get("created_at") or item.get("ended_at") or item.get("started_at")
        row = row_of(place, {**item, "content": content, "type": "summary", "created_at": when})
        yield replace(row, unverified=True) if isinstance(row, Row) else row


def _numbered(
    export: Mapping[str, Any], name: str, noun: str
) -> Iterator[tuple[str, Mapping[str, Any]]]:
    items = export.get(name)  # Go writes an empty list as null.
    for number, item in enumerate(items if isinstance(items, list) else [], 1):
        yield f"{noun} {number}", item if isinstance(item, dict) else {"content": item}


def _text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""


def _strings(value: Any) -> list[str]:
    """claude-mem keeps a list as JSON inside a string."""
    try:
        items = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        items = [value]
    return list(filter(None, map(_text, items if isinstance(items, list) else [items])))
