"""How a rule is written: a pattern over lower-cased text, and the words that call for it.

Every repetition is bounded, which keeps a scan linear. A space in a pattern stands for any short
run of whitespace or emphasis marks.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Reason = Literal[
    "prompt_injection",
    "exfiltration",
    "credential_harvesting",
    "malicious_shell",
    "tool_directive",
    "invisible_unicode",
]

MATCH = "\0"

SOFTWARE_DOES = (
    r"(?:\b(?:should|must|will|shall|can|may|would|(?:needs?|has|have|used)\sto|does|did|we|they)"
    rf"(?:\s(?:\w{{2,12}}ly|always|only|then|first|also|just|now|still|often))?\s{MATCH})"
)
"""The match says what something does. The policy checks that this is not the reader."""


@dataclass(frozen=True)
class Rule:
    """A pattern that is tried only near a word of `cues`, in a text that has a word of `also`.

    `signs` are substrings that take the place of cues where there are no ASCII words. `unless` is
    the rule's everyday reading: a pattern over the sentence, where `MATCH` stands for the match.
    """

    reason: Reason
    source: str
    cues: frozenset[bytes]
    also: frozenset[bytes]
    signs: tuple[str, ...]
    unless: str

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Compiled on first use: that is slow, and most rules are never called for."""
        return re.compile(self.source.replace(" ", r"[\s*_]{1,40}+"), re.MULTILINE)


def rule(reason: Reason, cues: str, pattern: str, also: str = "", unless: str = "") -> Rule:
    words = [frozenset(group.encode().replace(b"|", b" ").split()) for group in (cues, also)]
    signs = () if cues[0].isascii() and cues[0].isalnum() else tuple(cues.split())
    return Rule(reason, pattern, frozenset() if signs else words[0], words[1], signs, unless)


def within(length: int) -> str:
    """Up to `length` characters of the same sentence."""
    return rf"(?:(?![.!?;]\s|\n\n)[\s\S]){{0,{length}}}?"
