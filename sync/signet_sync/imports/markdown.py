"""Markdown notes: CLAUDE.md, MEMORY.md, and the files in Claude Code's memory folders."""

import re
from collections.abc import Iterator

from markdown_it import MarkdownIt

from signet_sync.front_matter import split_front_matter, words_of
from signet_sync.imports.rows import Row, known_fields

# Our own managed block holds what came from memory, and other comments are not for a model.
_BLOCK = re.compile(
    r"<!-- signet:(?:begin|start)(?:(?!<!-- signet:(?:begin|start|end)).)*+"
    r"<!-- signet:end[^<>]*-->",
    re.DOTALL,
)
# Dropped here because intake sees one item at a time, and a span may cover several.
_PRIVATE = re.compile(r"(?<!`)<private>.*?(?:</private>|\Z)", re.DOTALL | re.IGNORECASE)
_MARKER = re.compile(r"\A\s*(?:[-*+•]|\d+[.)])\s+(?:\[[ xX]\]\s+)?")
_INDEX_ENTRY = re.compile(r"\[[^\]]+\]\([^):]+\.md\)")
LONGEST_HEADING = 300
_ITEMS = ("list_item_open", "paragraph_open", "blockquote_open", "fence", "code_block")


def read_markdown(text: str, *, skip_index: bool = False) -> Iterator[Row]:
    """A memory for each list item or paragraph; a file with a description is one memory."""
    for hidden in (_BLOCK, _PRIVATE):
        text = hidden.sub(lambda match: "\n" * match[0].count("\n"), text)
    fields, skipped = split_front_matter(text)
    lines = [""] * skipped + re.sub(r"(?m)^• ", "- ", text).split("\n")[skipped:]
    if isinstance(fields.get("description"), str) and (body := "\n".join(lines).strip()):
        note = {
            "content": body,
            "hints": [fields["description"]],
            "tags": words_of(fields.get("tags")),
        }
        yield Row(f"line {skipped + 1}", known_fields(fields | note))
        return
    for line, heading, item in _items(lines):
        if item and not (skip_index and _INDEX_ENTRY.match(item)):
            yield Row(f"line {line}", {"content": item, "hints": [heading] if heading else []})


def _items(lines: list[str]) -> list[tuple[int, str, str]]:
    items: list[tuple[int, str, list[str]]] = []
    heading, taken = "", 0
    for token in MarkdownIt().disable("inline").parse("\n".join(lines)):
        start, stop = token.map or (-1, -1)
        if start < taken or token.type not in (*_ITEMS, "heading_open"):
            continue
        taken = stop
        text = "\n".join(line.rstrip() for line in lines[start:stop]).strip()
        if token.type == "heading_open":
            heading = lines[start].strip("# \t")[:LONGEST_HEADING]
        elif token.type == "fence" and items and items[-1][1] == heading:
            items[-1][2].append(text)  # Code means little without the sentence that leads to it.
        else:
            items.append((start + 1, heading, [_MARKER.sub("", text + " ").strip()]))
    return [(line, heading, "\n".join(parts)) for line, heading, parts in items]
