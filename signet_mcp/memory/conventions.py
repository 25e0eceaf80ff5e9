"""What the wording of a save says: the `critical:` and `[tags]:` prefixes, and its type."""

import re
from dataclasses import dataclass

_CRITICAL = re.compile(r"\s*critical:\s*", re.IGNORECASE)
_TAGS = re.compile(r"\s*\[([^\[\]\n]{1,256})\]:\s*")
_TYPES = {
    "preference": r"prefer(s|red)?|likes|dislikes|wants?|favou?rite",
    "decision": r"decided?|decision|agreed|chose|will use",
    "learning": r"learn(ed|t)|discovered|turns out|til",
    "issue": r"bugs?|issue|broken",
    "rule": r"never|always|must",
}


@dataclass(frozen=True)
class Wording:
    content: str
    critical: bool
    tags: list[str]


def read_prefixes(text: str) -> Wording:
    """Each prefix may stand once, in either order."""
    critical, tags = False, None
    while True:
        if not critical and (match := _CRITICAL.match(text)):
            critical = True
        elif tags is None and (match := _TAGS.match(text)):
            tags = match[1].split(",")
        else:
            return Wording(text, critical, tags or [])
        text = text[match.end() :]


def guess_type(text: str) -> str:
    opening = text[:500].lower()
    matches = (name for name, words in _TYPES.items() if re.search(rf"\b({words})\b", opening))
    return next(matches, "fact")
