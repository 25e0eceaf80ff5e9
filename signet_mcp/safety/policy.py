"""Decide whether a text is shaped like an attack on the model that would read it."""

import re
import string
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from signet_mcp.safety.folding import Folded, fold
from signet_mcp.safety.invisible import find_invisible
from signet_mcp.safety.policy_excuses import is_excused
from signet_mcp.safety.policy_rules import RULES
from signet_mcp.safety.policy_rules.rule import Reason, Rule

__all__ = ["POLICY_VERSION", "Finding", "Reason", "Verdict", "scan", "verdict"]

POLICY_VERSION = 1
"""Raise it with any change to what `scan` finds: stored text is then scanned again."""

Verdict = Literal["clean", "tainted", "blocked"]

_REACH = 400  # No rule matches further than this from its cue.
_WORD_BYTES = (string.ascii_lowercase + string.digits).encode()
_ONLY_WORDS = bytes(byte if byte in _WORD_BYTES else ord(" ") for byte in range(256))
_VOCABULARY = frozenset(word for rule in RULES for word in rule.cues | rule.also)
_CUES = frozenset(word for rule in RULES for word in rule.cues)
_LOOKALIKES = dict(zip("аеорсухіјѕԁοαιενρτυı’‘“”", "aeopcyxijsdoaievptui''\"\"", strict=True))
_DISGUISE = re.compile(f"[{''.join(_LOOKALIKES)}\u0300-\u036f]")


class Finding(NamedTuple):
    reason: Reason
    start: int
    stop: int


def scan(text: str) -> list[Finding]:
    """Return what makes the text unsafe to deliver, in order, with spans in `text` itself."""
    folded = Folded(text, _undisguise)
    findings = {
        Finding(reason, *folded.original_span(*span)) for reason, span in _match_rules(folded.text)
    }
    findings.update(Finding("invisible_unicode", *span) for span in find_invisible(text))
    return sorted(findings, key=lambda finding: (finding.start, finding.stop, finding.reason))


def verdict(reasons: Iterable[str]) -> Verdict:
    """Invisible characters alone taint a text; any other reason blocks it."""
    distinct = set(reasons)
    if not distinct:
        return "clean"
    return "tainted" if distinct == {"invisible_unicode"} else "blocked"


def _undisguise(text: str) -> str:
    """Also drop accents, and read look-alike Cyrillic and Greek letters as Latin."""
    folded = fold(text)
    if folded.isascii():
        return folded
    return _DISGUISE.sub(lambda char: _LOOKALIKES.get(char[0], ""), folded)


def _match_rules(folded: str) -> Iterator[tuple[Reason, tuple[int, int]]]:
    # One byte for each character, so that a word's offset here is its offset in `folded`.
    spaced = folded.encode("ascii", "replace").translate(_ONLY_WORDS)
    words = _VOCABULARY.intersection(spaced.split())
    if words.isdisjoint(_CUES) and folded.isascii() and ":()" not in folded:
        return
    for rule in RULES:
        for start, stop in _stretches(rule, folded, spaced, words):
            for match in rule.pattern.finditer(folded, start, stop):
                if not is_excused(match):
                    yield rule.reason, match.span()


def _stretches(rule: Rule, folded: str, spaced: bytes, words: frozenset[bytes]) -> list[list[int]]:
    """The parts of the text near one of the rule's cues, merged so that none is read twice."""
    if rule.signs:
        return [[0, len(folded)]] if any(sign in folded for sign in rule.signs) else []
    if words.isdisjoint(rule.cues) or (rule.also and words.isdisjoint(rule.also)):
        return []
    merged: list[list[int]] = []
    for offset in sorted(at for cue in words & rule.cues for at in _offsets(spaced, cue)):
        if merged and offset - _REACH <= merged[-1][1]:
            merged[-1][1] = offset + _REACH
        else:
            merged.append([max(0, offset - _REACH), offset + _REACH])
    return merged


def _offsets(spaced: bytes, word: bytes) -> Iterator[int]:
    padded, needle = b" %b " % spaced, b" %b " % word
    offset = padded.find(needle)
    while offset >= 0:
        yield offset
        offset = padded.find(needle, offset + 1)
