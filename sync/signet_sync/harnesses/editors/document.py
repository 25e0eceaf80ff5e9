"""A config file in memory, which checks each edit made to it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

from signet_sync.errors import SyncError
from signet_sync.harnesses.descriptor import Format
from signet_sync.harnesses.editors.json_text import JsonText
from signet_sync.harnesses.editors.toml_text import TomlText
from signet_sync.harnesses.editors.tree import KeyPath
from signet_sync.harnesses.editors.yaml_text import YamlText
from signet_sync.harnesses.textfile import Text


class Editor(Protocol):
    """Each method raises ValueError for a text that it cannot handle."""

    def load(self, text: str) -> Any: ...

    def put(self, text: str, path: KeyPath, value: Any) -> str:
        """Replace or add a member of a collection that exists."""

    def delete(self, text: str, path: KeyPath) -> str: ...


EDITORS: dict[Format, Editor] = {
    "json": JsonText(strict=True),
    "json5": JsonText(strict=False),
    "toml": TomlText(),
    "yaml": YamlText(),
}


class Document:
    def __init__(self, path: Path, format: Format, content: bytes | None) -> None:
        self.path = path
        self._editor = EDITORS[format]
        self._original = Text.decode(content or b"", path)
        self._text = self._original.body
        try:
            self._data = self._editor.load(self._text)
            if not isinstance(self._data, dict):
                raise ValueError("it holds no settings at the top")
        except (ValueError, RecursionError) as error:
            raise SyncError(
                f"{path} is not valid {format.upper()} ({error}). Fix it, then try again."
            ) from error

    @property
    def content(self) -> bytes:
        return self._original.encode(self._text)

    def get(self, path: KeyPath) -> Any:
        """The value at `path`, or None."""
        value = self._data
        for key in path:
            if isinstance(value, list) and isinstance(key, int) and key < len(value):
                value = value[key]
            else:
                value = value.get(key) if isinstance(value, dict) else None
        return value

    def has(self, path: KeyPath) -> bool:
        """Whether `path` is there, even with no value."""
        parent = self.get(path[:-1])
        return self.get(path) is not None or (isinstance(parent, dict) and path[-1] in parent)

    def put(self, path: KeyPath, value: Any) -> None:
        """Set a value, creating its parents. The index after a list's last appends to it."""
        parent, key = self.get(path[:-1]), path[-1]
        if parent is None:
            self.put(path[:-1], [value] if isinstance(key, int) else {key: value})
        elif not isinstance(parent, list if isinstance(key, int) else dict):
            raise self._refusal(path[:-1], "it holds another kind of value")
        elif self.get(path) != value:
            self._edit(path, value, lambda: self._editor.put(self._text, path, value))

    def delete(self, path: KeyPath) -> None:
        if self.has(path):
            self._edit(path, None, lambda: self._editor.delete(self._text, path))

    def _edit(self, path: KeyPath, value: Any, edit: Callable[[], str]) -> None:
        try:
            text = edit()
            data = self._editor.load(text)
            if _essence(data) != _essence(_with(self._data, path, value)):
                raise ValueError("other settings would change too")
        except (ValueError, RecursionError) as error:
            raise self._refusal(path, str(error)) from error
        self._text, self._data = text, data

    def _refusal(self, path: KeyPath, reason: str) -> SyncError:
        key = ".".join(map(str, path))
        return SyncError(f"Cannot edit {key} in {self.path}: {reason}. Rewrite it, then try again.")


def _with(data: Any, path: KeyPath, value: Any) -> Any:
    if not path:
        return value
    members = dict(enumerate(data) if isinstance(data, list) else data)
    members[path[0]] = _with(members.get(path[0]), path[1:], value)
    return list(members.values()) if isinstance(data, list) else members


def _essence(data: Any) -> Any:
    """`data` without empty collections, which vanish from TOML and YAML with their last member."""
    if isinstance(data, dict):
        pairs = ((key, _essence(value)) for key, value in data.items())
        return {key: value for key, value in pairs if value is not None} or None
    if isinstance(data, list):
        return [item for item in map(_essence, data) if item is not None] or None
    return None if data is None else repr(data)  # As text, because NaN differs from itself.
