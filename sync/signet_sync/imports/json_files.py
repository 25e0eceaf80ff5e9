"""JSON, JSON Lines, and the reference MCP memory server's graph in either."""

import json
import re
from collections.abc import Iterator
from typing import Any

from signet_sync.errors import SyncError
from signet_sync.imports.observations import is_observation_export, read_observations
from signet_sync.imports.rows import Rejection, Row, known_fields, plain_name, row_of
from signet_sync.nesting import MAX_NESTING

LISTS = ("memories", "results", "items", "data", "notes", "entities", "relations")
CONVERSATIONS = "it holds conversations, not memories; use `signet import transcripts`"
_OPENING_COMMENTS = re.compile(r"\A(?:\s*+(?:#|//).*)++")
_SPACE = re.compile(r"\s*")


def read_json(text: str) -> Iterator[Row | Rejection]:
    """One JSON value, or several one after another."""
    text = _OPENING_COMMENTS.sub(lambda match: "\n" * match[0].count("\n"), text)
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.lstrip().startswith("[") or text.lstrip().split("\n", 1)[0].strip() == "{":
            yield from _read_sequence(text, error)
        else:
            yield from _read_lines(text)
    else:
        first_line = text.count("\n", 0, len(text) - len(text.lstrip())) + 1
        yield from _read_value(whole, f"line {first_line}", is_whole_file=True)


def _read_lines(text: str) -> Iterator[Row | Rejection]:
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        try:
            value = json.loads(line.strip().removesuffix(","))
        except (ValueError, RecursionError) as error:
            yield Rejection(f"line {number}", f"it is not JSON ({_cause(error)})")
        else:
            yield from _read_value(value, f"line {number}")


def _read_sequence(text: str, first_error: Exception) -> Iterator[Row | Rejection]:
    """Values that each take several lines, as `jq` prints them."""
    values, at, line = [], 0, 1
    try:
        while (start := _skip_space(text, at)) < len(text):
            line += text.count("\n", at, start)
            value, at = json.JSONDecoder().raw_decode(text, start)
            values.append((value, f"line {line}"))
            line += text.count("\n", start, at)
    except (ValueError, RecursionError) as error:
        where = f"line {error.lineno}: " if isinstance(error, json.JSONDecodeError) else ""
        raise SyncError(f"it is not JSON ({where}{_cause(error)}); correct it") from first_error
    for value, place in values:
        yield from _read_value(value, place)


def _read_value(value: Any, place: str, is_whole_file: bool = False) -> Iterator[Row | Rejection]:
    if is_observation_export(value):
        yield from read_observations(value)
        return
    if isinstance(value, dict) and "content" not in known_fields(value):
        lists = [v for k, v in value.items() if plain_name(k) in LISTS and isinstance(v, list)]
        value = [item for each in lists for item in each] if lists else value
    if not isinstance(value, list):
        yield from _read_item(value, place)
        return
    for number, item in enumerate(value, 1):
        yield from _read_item(item, f"item {number}" if is_whole_file else place)


def _read_item(item: Any, place: str) -> Iterator[Row | Rejection]:
    if isinstance(item, str):
        yield Row(place, known_fields({"content": item}))
        return
    if not isinstance(item, dict):
        yield Rejection(place, "it is neither text nor an object")
        return
    match {plain_name(name): value for name, value in item.items()}:
        case {"record": "evidence", "kind": str(), "origin": str()}:
            # Read as plain rows, its turns and superseded text would all become memories.
            raise SyncError("it is an export that has lost its header; give it as it was written")
        case {"mapping": dict(), "currentnode": _} | {"chatmessages": list()}:
            raise SyncError(CONVERSATIONS)
        case {"mapping": dict()} | {"messages": list()} | {"conversations": list()} if (
            "content" not in known_fields(item)
        ):
            raise SyncError(CONVERSATIONS)
        case {"name": str(name), "observations": list(observations)} as entity:
            kind = str(entity.get("entitytype") or "")
            for observation in observations or [kind]:
                yield Row(place, {"content": f"{name}: {observation}", "tags": [kind]})
        case {"from": str(source), "to": str(target), "relationtype": str(relation)}:
            yield Row(place, {"content": f"{source} {relation.replace('_', ' ')} {target}"})
        case _:
            yield row_of(place, item)


def _skip_space(text: str, at: int) -> int:
    match = _SPACE.match(text, at)
    return match.end() if match else at


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return f"it nests deeper than {MAX_NESTING} levels"
    return str(getattr(error, "msg", "a number is too long")).lower()
