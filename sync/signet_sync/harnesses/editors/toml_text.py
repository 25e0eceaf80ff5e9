"""TOML, a statement at a time.

tomlkit edits within a statement. Given the whole file it would delete, with a table, the comments
that follow it, and gather up tables that the user keeps apart.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tomlkit

from signet_sync.harnesses.editors.tree import KeyPath, splice

_KEY = re.compile(r"""(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^="'])+""")


@dataclass(frozen=True)
class Statement:
    """A table header (with no `key`), or a key with its value."""

    start: int
    end: int
    table: KeyPath
    key: KeyPath = ()

    @property
    def path(self) -> KeyPath:
        return self.table + self.key


class TomlText:
    def load(self, text: str) -> Any:
        return tomllib.loads(text)

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        if text and not text.endswith("\n"):
            text += "\n"
        statements = list(_statements(text))
        if holder := next((s for s in statements if s.key and _starts(path, s.path)), None):
            return _edit_within(text, holder, path, value)
        if tables := _as_tables(path, value):
            return text + ("\n" if text else "") + tables
        home = max((s.table for s in statements if _starts(path, s.table)), key=len, default=())
        end = max((s.end for s in statements if s.table == home), default=0)
        return splice(text, end, end, _pair(path[len(home) :], value))

    def delete(self, text: str, path: KeyPath) -> str:
        for statement in reversed(list(_statements(text))):
            if _starts(statement.path, path):
                spaced = not statement.key and text.endswith("\n\n", 0, statement.start)
                text = splice(text, statement.start - spaced, statement.end)
            elif statement.key and _starts(path, statement.path):
                return _edit_within(text, statement, path, None)
        return text


def _statements(text: str) -> Iterator[Statement]:
    table: KeyPath = ()
    latest: dict[KeyPath, int] = {}
    for start, end, data in _pieces(text):
        source = text[start:end].lstrip()
        if source.startswith("["):
            table = _table_path(_names(data), source.startswith("[["), latest)
            yield Statement(start, end, table)
        elif key := data and _KEY.match(source):
            yield Statement(start, end, table, _names(tomllib.loads(f"{key[0]}=0")))


def _pieces(text: str) -> Iterator[tuple[int, int, dict[str, Any]]]:
    """Cut at each line end that completes a statement."""
    start = 0
    for line in re.finditer(r"[^\n]*\n|[^\n]+", text):
        try:
            data = tomllib.loads(text[start : line.end()])
        except tomllib.TOMLDecodeError:
            continue
        yield start, line.end(), data
        start = line.end()


def _names(data: Any) -> KeyPath:
    if not (isinstance(data, dict) and data):
        return ()
    ((name, inner),) = data.items()
    return (name, *_names(inner))


def _table_path(names: KeyPath, is_item: bool, latest: dict[KeyPath, int]) -> KeyPath:
    """A header's full path, with the index of the `latest` item of each array that it is in."""
    path: KeyPath = ()
    for depth, name in enumerate(names, 1):
        path += (name,)
        if is_item and depth == len(names):
            latest[path] = latest.get(path, -1) + 1
        if path in latest:
            path += (latest[path],)
    return path


def _starts(path: KeyPath, prefix: KeyPath) -> bool:
    return path[: len(prefix)] == prefix


def _edit_within(text: str, statement: Statement, path: KeyPath, value: Any) -> str:
    """Set a value inside one statement, or with None (which TOML lacks) delete it."""
    document = tomlkit.parse(text[statement.start : statement.end])
    *parents, key = path[len(statement.table) :]
    parent: Any = document
    for step in parents:
        parent = parent[step]
    if value is None:
        del parent[key]
    elif key == len(parent):
        parent.append(tomlkit.value(_inline(value)))
    else:
        parent[key] = tomlkit.value(_inline(value))
    return splice(text, statement.start, statement.end, document.as_string())


def _as_tables(path: KeyPath, value: Any) -> str:
    """`value` under table headers, or nothing if it reads better after a key."""
    if isinstance(value, list) and all(isinstance(item, dict) for item in value):
        return "\n".join(_as_tables((*path, 0), item) for item in value)
    if not isinstance(value, dict):
        return ""
    if isinstance(path[-1], int):
        header = f"[[{_dotted(path[:-1])}]]\n"
    elif len(value) == 1 and (inner := _as_tables((*path, *value), *value.values())):
        return inner
    else:
        header = f"[{_dotted(path)}]\n"
    return header + "".join(_pair((key,), item) for key, item in value.items())


def _pair(path: KeyPath, value: Any) -> str:
    if isinstance(value, dict) and value:
        return "".join(_pair((*path, key), item) for key, item in value.items())
    return f"{_dotted(path)} = {_inline(value)}\n"


def _dotted(path: KeyPath) -> str:
    return ".".join(tomlkit.key(str(key)).as_string() for key in path)


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        pairs = (f"{_dotted((key,))} = {_inline(item)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    return str(tomlkit.item(value).as_string())
