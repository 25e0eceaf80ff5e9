"""The YAML block at the top of a Markdown file."""

import re
from typing import Any

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.{0,20000}?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
# The fields themselves, and those under one such as `metadata`.
_LEVELS, _MOST_ITEMS = 2, 100


def split_front_matter(text: str) -> tuple[dict[str, Any], int]:
    """Its fields, by lower-case name, and how many lines it takes. A broken one is just text."""
    match = _BLOCK.match(text)
    if match is None:
        return {}, 0
    from ruamel.yaml import YAML  # Most leaders never need it.

    try:
        # Every value stays a string, and aliases are shared rather than expanded.
        fields = YAML(typ="base", pure=True).load(match[1] or "{}")
    except Exception:  # Odd keys and escapes make ruamel raise more than its own errors.
        return {}, 0
    if not isinstance(fields, dict):
        return {}, 0
    named = {name.lower(): value for name, value in _shallow(fields, _LEVELS).items()}
    return named, len(match[0].rstrip("\n").split("\n"))


def _shallow(value: Any, levels: int) -> Any:
    """Only the top of it, since aliases can make a few lines endless or enormous."""
    if isinstance(value, dict) and levels:
        named = [(name, inner) for name, inner in value.items() if isinstance(name, str)]
        return {name: _shallow(inner, levels - 1) for name, inner in named[:_MOST_ITEMS]}
    if isinstance(value, list):
        return [item for item in value[:_MOST_ITEMS] if isinstance(item, str)]
    return value if isinstance(value, str) else None


def words_of(value: Any) -> list[str]:
    """A field that people write as a list, or as one comma-separated line."""
    items = value if isinstance(value, list) else [value]
    parts = (
        part.strip(" #") for item in items if isinstance(item, str) for part in item.split(",")
    )
    return [part for part in parts if part]
