"""JSON, and JSON5 with its comments, bare keys, single quotes and trailing commas."""

import json
import re
from typing import Any

from signet_sync.harnesses.editors import tree
from signet_sync.harnesses.editors.tree import KeyPath, Member, Node

_GAP = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_ATOM = re.compile(
    r""""(?:[^"\\\n]+|\\\r\n|\\.)*+"|'(?:[^'\\\n]+|\\\r\n|\\.)*+'|[\w$+.-]+""", re.DOTALL
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|\r\n|.)", re.DOTALL)
_ESCAPED = {"\n": "", "\r\n": "", "0": "\0", **dict(zip("bfnrtv", "\b\f\n\r\t\v", strict=True))}
_WORDS = {"true": True, "false": False, "null": None}


class JsonText:
    def __init__(self, *, strict: bool) -> None:
        self.strict = strict

    def load(self, text: str) -> Any:
        if self.strict:
            return json.loads(text) if text.strip() else {}
        return {} if _GAP.fullmatch(text) else _Parser(text).document()[1]

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        if _GAP.fullmatch(text):
            text += "\n{}\n" if text.strip() else "{}\n"
        root = _Parser(text).document()[0]
        parent = root.at(path[:-1])
        if member := parent.member(path[-1]):
            return tree.splice(text, member.value.start, member.value.end, tree.as_json(value))
        step = tree.margin(text, root.members[0].start) if root.members else ""
        return tree.add_bracketed(text, parent, path[-1], value, step or "  ")

    def delete(self, text: str, path: KeyPath) -> str:
        parent = _Parser(text).document()[0].at(path[:-1])
        member = parent.member(path[-1])
        return tree.remove_bracketed(text, parent, member) if member else text


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0

    def document(self) -> tuple[Node, Any]:
        parsed = self._value()
        if self._peek():
            raise self._error("Extra data")
        return parsed

    def _value(self) -> tuple[Node, Any]:
        opening, start = self._peek(), self.position
        if opening in ("{", "["):
            return self._collection("}" if opening == "{" else "]")
        try:
            value = _scalar(self._atom())
        except ValueError:
            self.position = start
            raise self._error("Expecting value") from None
        return Node(start, self.position), value

    def _collection(self, closing: str) -> tuple[Node, Any]:
        start, members, values = self.position, list[Member](), {}
        self.position += 1
        while self._peek() != closing:
            if members and members[-1].comma is None:
                raise self._error(f"Expecting ',' or '{closing}'")
            member_start = self.position
            key = self._key() if closing == "}" else len(members)
            node, values[key] = self._value()
            members.append(Member(key, member_start, node, self._take(",")))
        self.position += 1
        return Node(start, self.position, members), values if closing == "}" else [*values.values()]

    def _key(self) -> str:
        key = self._atom()
        if self._take(":") is None:
            raise self._error("Expecting ':'")
        return _string(key) if key[0] in "\"'" else key

    def _atom(self) -> str:
        atom = _ATOM.match(self.text, self.position)
        if atom is None:
            raise self._error("Expecting a name")
        self.position = atom.end()
        return atom[0]

    def _take(self, mark: str) -> int | None:
        if self._peek() != mark:
            return None
        self.position += 1
        return self.position - 1

    def _peek(self) -> str:
        if gap := _GAP.match(self.text, self.position):
            self.position = gap.end()
        return self.text[self.position : self.position + 1]

    def _error(self, message: str) -> ValueError:
        return json.JSONDecodeError(message, self.text, self.position)


def _scalar(atom: str) -> Any:
    if atom[0] in "\"'":
        return _string(atom)
    if atom in _WORDS:
        return _WORDS[atom]
    try:
        return int(atom, 0)
    except ValueError:
        return float(atom)


def _string(atom: str) -> str:
    def unescape(escape: re.Match[str]) -> str:
        code = escape[1]
        return chr(int(code[1:], 16)) if len(code) > 2 else _ESCAPED.get(code, code)

    halves = _ESCAPE.sub(unescape, atom[1:-1])
    return halves.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
