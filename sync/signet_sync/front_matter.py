"""The YAML block at the top of a Markdown file."""

import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.{0,20000}?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)


def split_front_matter(text: str) -> tuple[dict[str, Any], int]:
    """Its fields, by lower-case name, and how many lines it takes. A broken one is just text."""
    match = _BLOCK.match(text)
    if match is None:
        return {}, 0
    try:
        # Every value stays a string, and aliases are shared rather than expanded.
        fields = YAML(typ="base", pure=True).load(match[1] or "{}")
    except (YAMLError, RecursionError):
        return {}, 0
    if not isinstance(fields, dict):
        return {}, 0
    return {str(k).lower(): v for k, v in fields.items()}, len(match[0].rstrip("\n").split("\n"))


def words_of(value: Any) -> list[str]:
    """A field that people write as a list, or as one comma-separated line."""
    items = value if isinstance(value, list) else [value]
    parts = (
        part.strip(" #") for item in items if isinstance(item, str) for part in item.split(",")
    )
    return [part for part in parts if part]
