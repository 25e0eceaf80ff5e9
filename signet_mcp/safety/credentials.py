"""Replace credentials with typed markers, before a text is written anywhere."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote

from signet_mcp.safety.credential_formats import find_formatted
from signet_mcp.safety.credential_names import find_named, is_secret_name
from signet_mcp.safety.credential_prose import find_in_prose
from signet_mcp.safety.credential_syntax import find_by_position
from signet_mcp.safety.credential_values import Secret

__all__ = ["Scrubbed", "is_secret_name", "scrub"]

MIN_KNOWN_LENGTH = 4
"""A shorter vault value would be found in every text, and so be given away by its markers."""

_MARKER = re.compile(r"\[redacted:[a-z_]{1,20}\]")
_PRIVATE_TAG = re.compile(r"<(?!(?<=`<)/?private>`)(/?)private>", re.IGNORECASE)
_TYPE_ARGUMENT = re.compile(r"(?<=\w)<Private>")
_MENTION = re.compile(r" (?:tags?|spans?|blocks?|elements?|markers?|sections?)\b")
_ROUNDS = 12


@dataclass(frozen=True, slots=True)
class Scrubbed:
    """A text that is safe to keep, and the kind of each thing taken out of it."""

    text: str
    removed: list[str]


def scrub(text: str, known: Sequence[str] = ()) -> Scrubbed:
    """Drop `<private>` spans, and replace credentials and the `known` vault values with markers."""
    text, dropped = _drop_private(text)
    removed = ["private"] * dropped
    # A marker can uncover a credential that was glued to the one it replaced.
    for _ in range(_ROUNDS):
        secrets = _find_secrets(text, known)
        if not secrets:
            break
        text = _replace(text, secrets)
        removed += [secret.kind for secret in secrets]
    return Scrubbed(text, removed)


def _drop_private(text: str) -> tuple[str, int]:
    """Spans nest, and one that is never closed runs to the end. A tag in backticks is a mention."""
    if "<" not in text:
        return text, 0
    kept, depth, resume = [], 0, 0
    for tag in _private_tags(text):
        if not tag[1]:
            if depth == 0:
                kept.append(text[resume : tag.start()])
            depth += 1
        elif depth:
            depth, resume = depth - 1, tag.end()
    return _join_apart([*kept, "" if depth else text[resume:]]), len(kept)


def _private_tags(text: str) -> Iterator[re.Match[str]]:
    """Unless something closes it, `List<Private>` is a type and "the <private> tag" a mention."""
    tags = list(_PRIVATE_TAG.finditer(text))
    last_close = max((tag.start() for tag in tags if tag[1]), default=-1)
    last_capitalised_close = text.rfind("</Private>")
    for tag in tags:
        is_type = tag.start() > last_capitalised_close and _TYPE_ARGUMENT.match(text, tag.start())
        is_mention = tag.start() > last_close and _MENTION.match(text, tag.end())
        if not is_type and not is_mention:
            yield tag


def _join_apart(pieces: list[str]) -> str:
    """Join with a space where two pieces would otherwise fuse into a new word or tag."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        if joined and not joined[-1][-1].isspace() and not piece[0].isspace():
            joined.append(" ")
        joined.append(piece)
    return "".join(joined)


def _find_secrets(text: str, known: Sequence[str]) -> list[Secret]:
    found = list(_find_known(text, known))
    # A marker's colon and kind must not be read as the name or the syntax of another secret.
    text = _MARKER.sub(lambda marker: "[redacted".ljust(len(marker[0]) - 1, "_") + "]", text)
    # One byte for each character, so that offsets hold for the original.
    lowered = text.replace("\xa0", " ").encode("ascii", "replace").lower().decode()
    for find in (find_formatted, find_by_position, find_named, find_in_prose):
        found += find(text, lowered)
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        if merged and secret.start < merged[-1].stop:
            merged[-1] = merged[-1]._replace(stop=max(secret.stop, merged[-1].stop))
        else:
            merged.append(secret)
    return merged


def _find_known(text: str, known: Sequence[str]) -> Iterator[Secret]:
    present = [form for form in _spellings(tuple(known)) if form in text] if known else []
    if not present:
        return
    unmarked = _MARKER.sub(lambda marker: "\0" * len(marker[0]), text)
    for form in present:
        source = text if _MARKER.search(form) else unmarked
        start = source.find(form)
        while start >= 0:
            yield Secret("vault_value", start, start + len(form))
            start = source.find(form, start + len(form))


@lru_cache(maxsize=1)
def _spellings(values: tuple[str, ...]) -> frozenset[str]:
    """Each value as it stands in plain text, in a JSON string and in a URL."""
    return frozenset(
        form
        for value in map(str.strip, values)
        if len(value) >= MIN_KNOWN_LENGTH
        for form in (value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace"))
    )


def _replace(text: str, secrets: list[Secret]) -> str:
    pieces, resume = [], 0
    for kind, start, stop in secrets:
        pieces += [text[resume:start], f"[redacted:{kind}]"]
        resume = stop
    return "".join([*pieces, text[resume:]])
