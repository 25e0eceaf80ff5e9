"""Taking vault values out of whatever leaves Signet.

Intake removes them on the way in, but text that was stored before a secret joined the vault still
holds its value, and an error may quote what the caller sent.
"""

import json
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from operator import eq
from typing import Any
from urllib.parse import quote

from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import SHORTEST_RECOGNISED, KnownValues, VaultReading
from signet_mcp.settings import SecretsSettings
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace

MARKER = "[redacted:vault_value]"
ELLIPSIS = "…"
# Errors quote this much of an argument, or more, with no mark at the cut.
SHORTEST_UNMARKED_CUT = 40

_ANY_MARKER = re.compile(r"(\[redacted:[a-z_]{1,20}\])")


def mask(text: str, values: Sequence[str]) -> str:
    """Replace each value, and the piece of one that an excerpt begins or ends with."""
    forms = [
        form
        for form in _spellings(tuple(values))
        if form[:SHORTEST_RECOGNISED] in text or ELLIPSIS in text
    ]
    if not forms:
        return text
    pieces = _ANY_MARKER.split(text)
    pieces[::2] = [_replace(piece, forms) for piece in pieces[::2]]
    return "".join(pieces)


def mask_all(data: Any, values: Sequence[str], keywords: Container[str] = ()) -> Any:
    """Mask every string in JSON data, keys included, except those that are `keywords`."""
    if isinstance(data, dict):
        return {
            mask_all(key, values, keywords): mask_all(each, values, keywords)
            for key, each in data.items()
        }
    if isinstance(data, list):
        return [mask_all(each, values, keywords) for each in data]
    if isinstance(data, str) and (masked := mask(data, values)) != data and data not in keywords:
        return masked
    return data


def read_vault(workspace: Workspace) -> VaultReading:
    """For a process other than the leader. Broken settings do not stop it."""
    settings = SecretsSettings()
    with suppress(SignetError):
        settings = SettingsFile(workspace.settings_file).read().secrets
    return _known_values(workspace).current(settings)


@lru_cache(maxsize=1)
def _known_values(workspace: Workspace) -> KnownValues:
    return KnownValues(workspace.secrets)


@lru_cache(maxsize=1)
def _spellings(values: tuple[str, ...]) -> frozenset[str]:
    """Each value as replies spell it: quoted, on one line, in a URL, or lower-cased as a tag is."""
    return frozenset(
        form
        for value in values
        for form in (
            value,
            json.dumps(value)[1:-1],
            json.dumps(value, ensure_ascii=False)[1:-1],
            repr(value)[1:-1],
            " ".join(value.split()),
            quote(value, safe="", errors="replace"),
            value if value.isalpha() else value.lower(),
        )
    )


def _replace(text: str, forms: list[str]) -> str:
    spans = [span for form in forms for span in _beginnings(text, form)]
    if ELLIPSIS in text:
        backwards, size = text[::-1], len(text)
        ends = (span for form in forms for span in _beginnings(backwards, form[::-1]))
        spans += [(size - stop, size - start) for start, stop in ends]
    pieces, resume = [], 0
    for start, stop in sorted(spans):
        if start >= resume:
            pieces += [text[resume:start], MARKER]
        resume = max(resume, stop)
    return "".join([*pieces, text[resume:]])


def _beginnings(text: str, form: str) -> Iterator[tuple[int, int]]:
    """Where the text has the whole form, or its beginning up to a cut."""
    head, start = form[:SHORTEST_RECOGNISED], -1
    while (start := text.find(head, start + 1)) >= 0:
        stop = start + sum(takewhile(bool, map(eq, form, text[start : start + len(form)])))
        if stop - start >= min(len(form), SHORTEST_UNMARKED_CUT) or text.startswith(ELLIPSIS, stop):
            yield start, stop
