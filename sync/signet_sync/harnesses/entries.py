"""Adding Signet's entries to one config file, finding them again, and taking them out."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from signet_sync.errors import SyncError
from signet_sync.harnesses.descriptor import Config
from signet_sync.harnesses.editors.document import Document
from signet_sync.harnesses.editors.tree import KeyPath
from signet_sync.harnesses.installation import Templates

# A hook is known by its arguments, so that it is found again after Signet has moved.
_HOOK = re.compile(r" hook [a-z-]+ --harness [a-z-]+(?= |$)")


def key_path(dotted: str) -> KeyPath:
    return tuple(dotted.split("."))


class Entries:
    def __init__(self, config: Config, templates: Templates) -> None:
        self._tables = {key_path(key): templates.fill(value) for key, value in config.set.items()}
        self._initial = config.initial
        self._optional = {key_path(key) for key in config.append_if_present}
        self._items = [
            (key_path(key), templates.fill(item))
            for key, items in (config.append | config.append_if_present).items()
            for item in items
        ]

    def add(self, document: Document) -> None:
        if not document.get(()):
            _merge(document, (), self._initial)
        for path, table in self._tables.items():
            if _is_foreign(document.get(path), table):
                raise SyncError(
                    f"{document.path} already has a server named signet that runs something else. "
                    "Rename or remove it, then try again."
                )
            _merge(document, path, table)
        for path, item in self._items:
            if path not in self._optional or document.get(path):
                _append(document, path, item)

    def remove(self, document: Document, original: Document) -> None:
        """Take the entries out, except for what the `original` had before Signet came."""
        for path, item in self._items:
            if not _find(original, path, item):
                _remove_item(document, original, path, item)
        for path, table in self._tables.items():
            if document.has(path) and not _is_foreign(document.get(path), table):
                _restore(document, original, path)

    def hook_positions(self, document: Document) -> Iterator[tuple[str, list[int]]]:
        """Each of our hooks in the document: the harness's name for its event, and its indexes."""
        for path, item in self._items:
            if _hook_in(item) and (found := _find(document, path, item)):
                yield str(path[-1]), [key for key in found if isinstance(key, int)]


def _strings(value: Any, path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(member, (*path, key))


def _hook_in(item: Any) -> str | None:
    return next((text for _, text in _strings(item) if _HOOK.search(text)), None)


def _is_foreign(existing: Any, table: dict[str, Any]) -> bool:
    def serves(value: Any) -> bool:
        return any(text == "serve" for _, text in _strings(value))

    return bool(existing) and serves(table) and not serves(existing)


def _merge(document: Document, path: KeyPath, value: Any) -> None:
    """Keys and options that the user added to our entry stay."""
    existing = document.get(path)
    if isinstance(value, dict) and isinstance(existing, dict):
        for key, member in value.items():
            _merge(document, (*path, key), member)
    elif isinstance(value, list) and isinstance(existing, list):
        document.put(path, value + _additions(existing, value))
    else:
        document.put(path, value)


def _additions(existing: list[Any], ours: list[Any]) -> list[Any]:
    """The user's part of a list. In a command line, that is the options that we do not set."""
    if "serve" not in existing:
        return [item for item in existing if item not in ours]
    words = existing[existing.index("serve") + 1 :]
    options = [word for word in ours if word.startswith("--")]
    pairs = pairwise(["", *words])
    return [word for before, word in pairs if word not in options and before not in options]


def _find(document: Document, path: KeyPath, item: Any) -> KeyPath | None:
    """Where `item` is in the list at `path`; for a hook, where its command is."""
    members = document.get(path)
    if not isinstance(members, list):
        return None
    if command := _hook_in(item):
        strings = _strings(members, path)
        return next(
            (at for at, text in strings if _HOOK.findall(text) == _HOOK.findall(command)), None
        )
    return (*path, members.index(item)) if item in members else None


def _append(document: Document, path: KeyPath, item: Any) -> None:
    found = _find(document, path, item)
    if found is None:
        members = document.get(path)
        document.put((*path, len(members) if isinstance(members, list) else 0), item)
    elif command := _hook_in(item):
        document.put(found, command)


def _remove_item(document: Document, original: Document, path: KeyPath, item: Any) -> None:
    found = _find(document, path, item)
    if found is None:
        return
    # The user may have put hooks of their own in our group: it goes only if ours is its last.
    items = [found[: end + 1] for end, key in enumerate(found) if isinstance(key, int)]
    shared = (at for at in reversed(items) if len(document.get(at[:-1])) > 1)
    document.delete(next(shared, items[0]))
    _prune(document, original, path)


def _restore(document: Document, original: Document, path: KeyPath) -> None:
    document.delete(path)
    if original.get(path) is not None:
        document.put(path, original.get(path))
    _prune(document, original, path[:-1])


def _prune(document: Document, original: Document, path: KeyPath) -> None:
    """Remove the collections that were made for our entries and are now empty."""
    while path and not document.get(path) and not original.has(path):
        document.delete(path)
        path = path[:-1]
    if path and document.get(path) is None and original.get(path) is not None:
        document.put(path, type(original.get(path))())
