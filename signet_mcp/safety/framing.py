"""The markers around injected text, which stored text cannot close or forge.

Standard library only: a hook uses it when there is no leader.
"""

import re

from signet_mcp.templates import render
from signet_mcp.text import printable

OPENING, CLOSING = "<signet-memory>", "</signet-memory>"
RECALLED, INSTRUCTIONS, STANDING = "recalled", "instructions", "standing"

# Signet's own markers, and those that harnesses put around a hook's output.
_TAGS = "signet|system-reminder|hook_context|hook_result|memory-context"
_BRACKET = re.compile(rf"(?i)(?:[<＜﹤]|&lt;|&#0*60;|&#x0*3c;)(?=[^\w<＜﹤‹&]*(?:{_TAGS}))")
_INVISIBLE = re.compile("[\u00ad\u200b\u2060\ufeff]")


def defused(text: str) -> str:
    """Text that reads the same, but in which nothing is a marker."""
    return _BRACKET.sub("‹", _INVISIBLE.sub("", printable(text)))


def framed(body: str, frame: str = RECALLED) -> str:
    """`frame` names the template that tells a model how to take `body`."""
    return f"{OPENING}\n{render(f'context/frame_{frame}')}\n\n{defused(body)}\n{CLOSING}"


def size_of(text: str) -> int:
    """What `text` costs of a harness's cap, which counts bytes."""
    return len(defused(text).encode(errors="replace"))


def cut_to(text: str, room: int, path: object) -> str:
    """At most about `room` characters, ending on a whole line, and a note of where the rest is."""
    if len(text) <= room:
        return text
    kept = text[:room]
    if (line_end := kept.rfind("\n")) > room // 2:
        kept = kept[:line_end]
    # An open code fence would swallow everything after it.
    fence = "\n```" * (len(re.findall(r"^[ \t]*```", kept, re.MULTILINE)) % 2)
    return f"{kept.rstrip()}{fence}\n\n{render('context/cut', path=str(path))}"


def fair_lengths(texts: list[str], room: int) -> list[int]:
    """How many characters of each text fit in `room` bytes. A short text cedes what it spares."""
    lengths = [0] * len(texts)
    shortest_first = sorted(range(len(texts)), key=lambda at: size_of(texts[at]))
    for placed, at in enumerate(shortest_first):
        share, kept = max(room, 0) // (len(texts) - placed), texts[at]
        while (size := size_of(kept)) > share:
            kept = kept[: len(kept) * share // size]
        lengths[at], room = len(kept), room - size
    return lengths
