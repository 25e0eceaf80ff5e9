"""YAML, in block or flow style."""

import io
import re
from collections.abc import Iterator
from typing import Any

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from signet_sync.harnesses.editors import tree
from signet_sync.harnesses.editors.tree import Key, KeyPath, Member, Node

_COMMA = re.compile(r"(?:\s|#[^\n]*)*+,")
_REST_OF_LINE = re.compile(r"[^\n]*\n?")


class YamlText:
    def load(self, text: str) -> Any:
        try:
            data = _yaml().load(text)
        except MarkedYAMLError as error:
            raise ValueError(f"{error.problem}: line {error.problem_mark.line + 1}") from error
        except YAMLError as error:
            raise ValueError(str(error).partition("\n")[0]) from error
        return {} if data is None else data

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        root = _root(text)
        parent = root.at(path[:-1])
        if member := parent.member(path[-1]):
            return _replace(text, member.value, value)
        if _is_flow(text, parent):
            return tree.add_bracketed(text, parent, path[-1], value, step=None)
        if not parent.members:
            return _insert_lines(text, len(text), _block(path[-1], value, 0))
        first = parent.members[0].start
        lines = _block(path[-1], value, first - tree.line_start(text, first))
        return _insert_lines(text, _line_end(text, parent.end), lines)

    def delete(self, text: str, path: KeyPath) -> str:
        parent = _root(text).at(path[:-1])
        member = parent.member(path[-1])
        if member is None:
            return text
        if _is_flow(text, parent):
            return tree.remove_bracketed(text, parent, member)
        return tree.splice(
            text, tree.line_start(text, member.start), _line_end(text, member.value.end)
        )


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.allow_duplicate_keys = False
    yaml.default_flow_style = False
    yaml.width = 1 << 20
    yaml.indent(mapping=2, sequence=2, offset=0)
    yaml.representer.sort_base_mapping_type_on_output = False
    return yaml


def _root(text: str) -> Node:
    stream = _yaml().parse(text)
    first = next((event for event in stream if isinstance(event, events.NodeEvent)), None)
    return Node(len(text), len(text)) if first is None else _node(text, first, stream)


def _node(text: str, opening: Any, stream: Iterator[Any]) -> Node:
    node = Node(opening.start_mark.index, opening.end_mark.index)
    if not isinstance(opening, events.CollectionStartEvent):
        return node
    while not isinstance(event := next(stream), events.CollectionEndEvent):
        node.members.append(_member(text, event, stream, opening, len(node.members)))
    if opening.flow_style:
        return Node(node.end - 1, event.end_mark.index, node.members)
    return Node(node.members[0].start, node.members[-1].value.end, node.members)


def _member(text: str, event: Any, stream: Iterator[Any], parent: Any, index: int) -> Member:
    first = _node(text, event, stream)
    if isinstance(parent, events.MappingStartEvent):
        member = Member(getattr(event, "value", ""), first.start, _node(text, next(stream), stream))
        if member.value.start == member.value.end:  # No value: the parser marks whatever is next.
            colon = text.index(":", first.end) + 1
            member.value = Node(colon, colon)
    else:
        start = (
            first.start
            if parent.flow_style
            else text.rfind("-", 0, first.start + (first.start == first.end))
        )
        member = Member(index, start, first)
    if parent.flow_style and (comma := _COMMA.match(text, member.value.end)):
        member.comma = comma.end() - 1
    return member


def _is_flow(text: str, node: Node) -> bool:
    return text.startswith(("{", "["), node.start)


def _replace(text: str, old: Node, value: Any) -> str:
    space = " " if old.start == old.end or _is_unindented_list(text, old) else ""
    end = old.start + len(text[old.start : old.end].rstrip())
    return tree.splice(text, old.start, end, space + tree.as_json(value))


def _is_unindented_list(text: str, node: Node) -> bool:
    """A list may stand level with its key, but what replaces it may not."""
    return bool(node.members) and text.startswith("-", node.start)


def _block(key: Key, value: Any, column: int) -> str:
    output = io.StringIO()
    _yaml().dump([value] if isinstance(key, int) else {key: value}, output)
    return "".join(" " * column + line for line in output.getvalue().splitlines(keepends=True))


def _line_end(text: str, end: int) -> int:
    rest = _REST_OF_LINE.match(text, end - 1)
    return rest.end() if rest else end


def _insert_lines(text: str, position: int, lines: str) -> str:
    unfinished = position > 0 and text[position - 1] != "\n"
    return tree.splice(text, position, position, "\n" + lines if unfinished else lines)
