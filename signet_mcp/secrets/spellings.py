"""The ways that a value turns up in a program's output.

Each `Lens` undoes one thing that programs do to text, so that a value can be looked for literally.
"""

import base64
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote_to_bytes

SHORTEST_ENCODING = 5  # Shorter ones match by chance.
URL_SAFE = bytes.maketrans(b"+/", b"-_")


@dataclass(frozen=True)
class Lens:
    spellings: Callable[[str], set[bytes]]
    decode: Callable[[bytes], bytes]
    escape: re.Pattern[bytes] | None = None  # What `decode` shortens.
    unfinished: re.Pattern[bytes] | None = None  # An escape that the next read may complete.


class View:
    """Output as seen through a lens, and the way back to the output's own offsets."""

    def __init__(self, output: bytes, lens: Lens) -> None:
        cut = lens.unfinished and lens.unfinished.search(output, max(len(output) - 2, 0))
        self._output = output[: cut.start()] if cut else output
        self._lens = lens
        self.text = lens.decode(self._output)

    def start_of(self, index: int) -> int:
        """Where in the output the character at `index` of the text begins."""
        if index == len(self.text):
            return len(self._output)
        indexes, shifts = self._shifts
        return index + shifts[bisect_right(indexes, index) - 1]

    def end_of(self, index: int) -> int:
        start = self.start_of(index)
        escape = self._lens.escape and self._lens.escape.match(self._output, start)
        return escape.end() if escape else start + 1

    @cached_property
    def _shifts(self) -> tuple[list[int], list[int]]:
        indexes, shifts = [0], [0]
        for escape in self._lens.escape.finditer(self._output) if self._lens.escape else ():
            shifts.append(shifts[-1] + len(escape[0]) - len(self._lens.decode(escape[0])))
            indexes.append(escape.end() - shifts[-1])
        return indexes, shifts


def _base64(value: bytes) -> Iterator[bytes]:
    """The value alone, and the part that is the same at each alignment in a longer text."""
    yield base64.b64encode(value)
    yield base64.b64encode(value).rstrip(b"=")
    for offset in range(3):
        first, last = -(-offset * 8 // 6), (offset + len(value)) * 8 // 6
        yield base64.b64encode(bytes(offset) + value)[first:last]


def _encodings(value: str) -> set[bytes]:
    raw = value.encode()
    found = {form for standard in _base64(raw) for form in (standard, standard.translate(URL_SAFE))}
    found |= {raw.hex().encode(), raw.hex().upper().encode()}
    return {form for form in found if len(form) >= SHORTEST_ENCODING}


def _as_printed(value: str) -> set[bytes]:
    quoted = (json.dumps(value), json.dumps(value, ensure_ascii=False), repr(value))
    return {form.encode() for form in (value, value.strip(), *(text[1:-1] for text in quoted))}


def _when_wrapped(value: str) -> set[bytes]:
    reflowed = {_squeeze(value.encode())} if "\n" in value.strip() else set()
    return _encodings(value) | reflowed


def _in_urls(value: str) -> set[bytes]:
    return _encodings(value) | {value.encode(), value.replace(" ", "+").encode()}


def _squeeze(output: bytes) -> bytes:
    return output.translate(None, b" \t\r\n")


PLAIN = Lens(_as_printed, bytes)
# `base64` and `xxd -p` wrap their lines, `od` spaces its bytes, and YAML indents a key.
WITHOUT_WHITESPACE = Lens(_when_wrapped, _squeeze, re.compile(rb"[ \t\r\n]+"))
# Encoders disagree on which characters to escape; decoding covers them all.
PERCENT_DECODED = Lens(
    _in_urls, unquote_to_bytes, re.compile(rb"%[0-9A-Fa-f]{2}"), re.compile(rb"%[0-9A-Fa-f]?\Z")
)
LENSES = (PLAIN, WITHOUT_WHITESPACE, PERCENT_DECODED)
