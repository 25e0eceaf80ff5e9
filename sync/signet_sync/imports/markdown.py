"""Markdown notes: CLAUDE.md, MEMORY.md, and the files in Claude Code's memory folders."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from signet_sync.front_matter import split_front_matter, words_of
from signet_sync.imports.negation import (
    LONGEST_LABEL,
    is_bare_negation,
    is_negative,
    is_positive,
    plain_label,
)
from signet_sync.imports.rows import Rejection, Row, known_fields, row_of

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
_ITEMS = ("list_item_open", "paragraph_open", "blockquote_open", "fence", "code_block")

_HTML_HEADING = re.compile(r"<h([1-6])\b[^>]*>(.*)</h\1>", re.IGNORECASE)
_LONE_TAG = re.compile(r"<(/?)([\w-]+)(?: [^<>]*)?>")
_TITLE = re.compile(
    r"[^\w*<]{0,4}(?:(\*\*|__)[^*]+\1|(?:<details>)?<(b|strong|summary)>.+</\2>)\W{0,4}|#+[^#\s].*"
)
_COLON = re.compile(r"[:：…][*_]*\Z|\.\.\.[*_]*\Z")
_POINTS_AHEAD = re.compile(r"\b(?:following|these|below|this list)\b", re.IGNORECASE)
# Below the six levels of real headings: a label over other labels, a line set as a title, and
# the lead-in to one list.
GROUP, TITLE, LEAD_IN = 7, 8, 9


@dataclass(frozen=True)
class _Heading:
    text: str
    level: int
    written: str = ""  # As it stands in the file.


@dataclass
class _Item:
    line: int
    headings: list[_Heading]
    parts: list[str]


def read_markdown(text: str, *, skip_index: bool = False) -> Iterator[Row | Rejection]:
    """A memory for each list item or paragraph; a file with a description is one memory."""
    for hidden in (_BLOCK, _PRIVATE):
        text = hidden.sub(lambda match: "\n" * match[0].count("\n"), text)
    fields, skipped = split_front_matter(text)
    lines = [""] * skipped + re.sub(r"(?m)^• ", "- ", text).split("\n")[skipped:]
    if isinstance(fields.get("description"), str) and (body := "\n".join(lines).strip()):
        yield _note(f"line {skipped + 1}", fields, body)
        return
    title = fields.get("title")
    for item in _items(lines, [_Heading(title, 0)] if isinstance(title, str) else []):
        if item.parts[0] and not (skip_index and _INDEX_ENTRY.match(item.parts[0])):
            yield _row(item)


def _note(place: str, fields: dict[str, Any], body: str) -> Row | Rejection:
    description = fields["description"]
    row = row_of(place, fields | {"content": body, "tags": words_of(fields.get("tags"))})
    if isinstance(row, Rejection):
        return row
    row = replace(row, fields={**row.fields, **known_fields({"hints": [description]})})
    is_bare_list = _MARKER.match(body) and not is_negative(body)
    return row.reworded([description] if is_bare_list and is_negative(description) else [])


def _row(item: _Item) -> Row:
    """A negative heading governs all under it, and a lead-in its list. The rest are only hints."""
    headings = [each for each in item.headings if each.text]
    labels: list[_Heading] = []
    for heading in headings:
        # Under "Avoid", "Instead:" is an exception, and "Do not:" is no double negative.
        if is_positive(heading.text) or is_bare_negation(heading.text):
            labels = []
        if labels or heading.level == LEAD_IN or is_negative(heading.text):
            labels.append(heading)
    hints = [each.text for each in headings if 0 < each.level <= TITLE][-1:]
    row = Row(f"line {item.line}", {"content": "\n".join(item.parts), "hints": hints})
    row = row.reworded([each.text for each in labels])
    if not row.earlier:
        return row
    # The first release took the bare item for a memory, and an informal label for another.
    hints = [h.written.strip("# \t") for h in headings if 0 < h.level < GROUP and h.written][-1:]
    texts = [row.earlier[0]["content"], *(h.written for h in labels if h.level >= GROUP)]
    return replace(row, earlier=[{"content": text, "hints": hints} for text in texts if text])


def _items(lines: list[str], trail: list[_Heading]) -> list[_Item]:
    items: list[_Item] = []
    tokens = _parse(lines)
    outline, informal = _outline(lines, tokens)
    taken, was_list = 0, False
    for token in tokens if outline == lines else _parse(outline):
        start, stop = token.map or (-1, -1)
        if start < taken or token.type not in (*_ITEMS, "heading_open"):
            continue
        taken = stop
        text = "\n".join(line.rstrip() for line in outline[start:stop]).strip()
        if token.type == "heading_open":
            heading = informal.get(start) or _Heading(
                plain_label(lines[start]), int(token.tag[1]), lines[start][:LONGEST_LABEL]
            )
            ended = (
                min(heading.level, TITLE)
                if items and items[-1].headings == trail
                else heading.level
            )
            trail = [outer for outer in trail if outer.level < ended]
            if len(heading.written) > LONGEST_LABEL:  # Only its last sentence is the label.
                items.append(_Item(start + 1, trail, [heading.written]))
            trail = [*trail, heading]
            was_list = False
        elif token.type == "fence" and items and items[-1].headings == trail:
            items[-1].parts.append(text)  # Code means little without the sentence before it.
        else:
            if was_list and token.type != "list_item_open":  # A label ends with its list.
                trail = [each for each in trail if each.level < TITLE]
            was_list = token.type == "list_item_open"
            items.append(_Item(start + 1, trail, [_MARKER.sub("", text + " ").strip()]))
    return items


def _outline(lines: list[str], tokens: list[Token]) -> tuple[list[str], dict[int, _Heading]]:
    """The lines with each informal heading replaced by a real one, and those by line number."""
    code = {n for t in tokens if t.type in ("fence", "code_block") and t.map for n in range(*t.map)}
    real = {n for t in tokens if t.type == "heading_open" and t.map for n in range(*t.map)}
    written = [number for number, line in enumerate(lines) if line.strip()]
    outline, informal = lines.copy(), dict[int, _Heading]()
    for number, after in zip(written, [*written[1:], None], strict=False):
        line = lines[number].rstrip()
        if number in code or number in real or line[0] in " \t>|":
            continue
        following = "" if after is None or after in code or after in real else lines[after]
        if tag := _LONE_TAG.fullmatch(line):
            outline[number] = ""  # Or the parser would drop what the tag holds.
            heading = _tag_heading(tag)
        else:
            first = _sentence_start(outline, number)
            text = " ".join(each.strip() for each in lines[first : number + 1])
            if heading := _informal_heading(text, following):
                outline[first:number] = [""] * (number - first)
                heading = replace(heading, written="\n".join(lines[first : number + 1]))
        if heading:
            outline[number], informal[number] = "#", heading
    return outline, informal


def _tag_heading(tag: re.Match[str]) -> _Heading | None:
    """Prompts mark sections as `<never>…</never>`, and a folded section ends at `</details>`."""
    is_closing, name = bool(tag[1]), tag[2].replace("_", " ")
    if is_negative(name):
        return _Heading("" if is_closing else name.capitalize(), TITLE)
    return _Heading("", TITLE) if is_closing and name == "details" else None


def _sentence_start(outline: list[str], number: int) -> int:
    """The line on which a wrapped sentence began."""
    first = number
    while number - first < 4 and first and outline[first][:1].islower():
        above = outline[first - 1].rstrip()
        if not above[:1].isalpha() or above[-1] in ".!?:":
            break
        first -= 1
    return first


def _informal_heading(text: str, following: str) -> _Heading | None:
    if len(text) > LONGEST_LABEL:
        ending = re.split(r"(?<=[.!?]) ", text[-LONGEST_LABEL:])[-1]
        is_lead_in = _COLON.search(ending) and _MARKER.match(following) and not _MARKER.match(text)
        return _Heading(plain_label(ending), LEAD_IN) if is_lead_in else None
    if html := _HTML_HEADING.fullmatch(text):
        return _Heading(plain_label(html[2]), int(html[1]))
    is_item, is_before_list = bool(_MARKER.match(text)), bool(_MARKER.match(following))
    if not is_before_list and len(text.split()) > 6:  # Ordinary prose.
        return None
    label = plain_label(_MARKER.sub("", text))
    is_short, has_colon = len(label.split()) <= 4, bool(_COLON.search(text))
    if not (following and label):
        return None
    if is_item:  # An item that holds a list of its own is kept whole.
        is_sibling = is_before_list and not following[0].isspace()
        return _Heading(label, LEAD_IN) if is_sibling and has_colon and is_short else None
    is_sentence = text.rstrip("*_").endswith((".", "!", "?")) and not is_bare_negation(label)
    if is_before_list:
        if has_colon or (is_negative(label) and _POINTS_AHEAD.search(label)):
            return _Heading(label, LEAD_IN)
        is_title = not is_sentence and (is_negative(label) or _TITLE.fullmatch(text))
        return _Heading(label, TITLE) if is_title else None
    # Above plain lines or paragraphs, only what cannot be a memory itself is taken for a heading.
    is_marked = is_short and (has_colon or _TITLE.fullmatch(text))
    is_title = is_bare_negation(label) or (is_marked and (has_colon or len(label.split()) == 1))
    is_group = _COLON.search(following[-9:].rstrip()) or _TITLE.fullmatch(following[:LONGEST_LABEL])
    level = GROUP if is_group else LEAD_IN if has_colon else TITLE
    return _Heading(label, level) if is_title else None


def _parse(lines: list[str]) -> list[Token]:
    return MarkdownIt().disable("inline").parse("\n".join(lines))
