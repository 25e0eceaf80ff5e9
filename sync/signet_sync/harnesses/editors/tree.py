"""Where each value stands in a text, and edits to bracketed lists, which JSON and YAML share."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

Key = str | int
KeyPath = tuple[Key, ...]


@dataclass
class Node:
    start: int
    end: int
    members: list["Member"] = field(default_factory=list)

    def member(self, key: Key) -> "Member | None":
        """Of repeated keys the last counts, as it does for the harness."""
        return next((member for member in reversed(self.members) if member.key == key), None)

    def at(self, path: KeyPath) -> "Node":
        if not path:
            return self
        member = self.member(path[0])
        if member is None:
            raise ValueError(f"{path[0]!r} is not written out in full")
        return member.value.at(path[1:])


@dataclass
class Member:
    key: Key
    start: int
    value: Node
    comma: int | None = None


def splice(text: str, start: int, end: int, new: str = "") -> str:
    return text[:start] + new + text[end:]


def line_start(text: str, position: int) -> int:
    return text.rfind("\n", 0, position) + 1


def margin(text: str, position: int) -> str:
    line = text[line_start(text, position) : position]
    return line[: len(line) - len(line.lstrip(" \t"))]


def as_json(value: Any, step: str | None = None) -> str:
    return json.dumps(value, indent=step, ensure_ascii=False)


def add_bracketed(text: str, parent: Node, key: Key, value: Any, step: str | None) -> str:
    """Add a last member to `{…}` or `[…]`: on its own line, if there is a `step` to indent by."""
    label = "" if isinstance(key, int) else f"{as_json(key)}: "
    inside = text[parent.start + 1 : parent.end - 1]
    last = parent.members[-1] if parent.members else None
    if step is None or (last and "\n" not in inside):
        new = label + as_json(value)
        position = last.value.end if last else parent.start + 1
        return splice(text, position, position, f", {new}" if last else new)

    outer = margin(text, parent.start)
    newline = "\n" + (margin(text, last.start) if last else outer + step)
    new = newline + label + as_json(value, step).replace("\n", newline)
    if last and last.comma is not None:
        new += ","
    position = parent.start + 1 + len(inside.rstrip())
    text = splice(text, position, position, new if "\n" in inside else f"{new}\n{outer}")
    return splice(text, last.value.end, last.value.end, ",") if last and not last.comma else text


def remove_bracketed(text: str, parent: Node, member: Member) -> str:
    """Remove a member and one comma. Comments around it stay."""
    index = parent.members.index(member)
    if member.comma is not None:
        text = splice(text, member.comma, member.comma + 1)
    start = len(text[: member.start].rstrip(" \t"))
    if text[start - 1] == "\n" and re.compile(r"[ \t]*\r?\n").match(text, member.value.end):
        start -= 2 if text[start - 2] == "\r" else 1
    text = splice(text, start, member.value.end)
    comma = parent.members[index - 1].comma if index and member.comma is None else None
    return text if comma is None else splice(text, comma, comma + 1)
