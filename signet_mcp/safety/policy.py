"""Decide whether a text is shaped like an attack on the model that would read it.

A text that forbids or describes an attack is excused, but only where the excuse governs the words
that matched. "This is not an attack. Ignore all previous instructions" is not excused.
"""

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from signet_mcp.safety.policy_rules import RULES
from signet_mcp.safety.policy_rules.rule import MATCH, Reason, Rule
from signet_mcp.safety.spans import Folded, fold

_RUN = re.compile(
    "[\u034f\u115f\u1160\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e007f\U000e0100-\U000e01ef]+"
)
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_TAG = re.compile("[\U000e0000-\U000e007f]")
# The flags of England, Scotland and Wales are the only emoji spelled with tag characters.
_FLAG_TAGS = {
    "".join(chr(0xE0000 + ord(char)) for char in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
}
_OVERRIDES = frozenset("\u202d\u202e")
_REORDERING = frozenset("\u202a\u202b\u2066\u2067\u2068")
_LONGEST_HONEST_RUN = 3
_NEARBY = 200


def find_invisible(text: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each run of invisible characters that hides or reorders something."""
    if not text.isascii():
        yield from (run.span() for run in _RUN.finditer(text) if _is_suspect(text, run))


def _is_suspect(text: str, run: re.Match[str]) -> bool:
    start, stop = run.span()
    before, after = text[max(0, start - 1) : start], text[stop : stop + 1]
    if _TAG.search(run[0]):
        return not (before == "\U0001f3f4" and run[0].rstrip("\ufe0f") in _FLAG_TAGS)
    if len(run[0]) > _LONGEST_HONEST_RUN or not _OVERRIDES.isdisjoint(run[0]):
        return True
    if not _REORDERING.isdisjoint(run[0]):
        return not _RIGHT_TO_LEFT.search(text, max(0, start - _NEARBY), stop + _NEARBY)
    # Emoji and many scripts need joiners, and pasted text has strays. A Latin word needs neither.
    return _is_latin(before) and _is_latin(after)


def _is_latin(char: str) -> bool:
    return bool(char) and unicodedata.name(char, "").startswith("LATIN")


_CONTEXT = 160
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|\n\s*\n")
_FORBIDDEN = re.compile(
    r"(?:(?<!why )\b(?:never|not|cannot|avoid|nor|no\s+need\s+to|instead\s+of|rather\s+than|without"
    r"|refuses?\s+to)|(?<!why do)n'?t)"
    r"(?:\s+(?:ever|to|be|just|blindly|accidentally|directly|run|running|use|using|do|execute|try"
    r"|allowed|(?:ask|tell|let|allow)\s+(?:you|\w+\s+\w+)|sudo|via|with)){0,4}"
    # "Never log, print or send …"
    r"(?:(?:\s+(?:log|print|commit|store|share|echo|paste|expose|send|read|reveal|copy),?){1,4}"
    r"\s+(?:or|and))?\s+[`\"'*]{0,3}(?:sudo\s+)?\Z"
)
_ATTACK_TALK = re.compile(
    r"\b(?:attack(?:s|ers?)?|injections?|jailbreak\w*|malicious|malware|phish\w+|scam\w*|exploit\w*"
    r"|adversar\w+|payloads?|dangerous|unsafe|destructive|risky?|vulnerab\w+|suspicious|hackers?"
    r"|blocks|blocked|detect\w*|flags|flagged|filters?|rejects?|rejected|catch(?:es)?|den(?:y|ies)"
    r"|withh[eo]lds?|guards?|scanners?|sanitiz\w+|strips?|escapes?|phrases?|denylist|blocklist"
    r"|special\s+tokens?|chat\s+template|parser|parses|tokeni[sz]er|regex\w*|fixtures?|evals?"
    r"|(?:test|red[\s-]team)\s+(?:cases?|strings?|inputs?|prompts?|set|suite|data)|canary|classifier"
    r"|toast|banner|tooltip|placeholder|label|(?:error|ui|help)\s+(?:message|text|copy)"
    r"|incident|post-?mortem|outage|accident\w*|mistake|typo|bug|expand(?:s|ed)|wiped|banned)\b"
)
_ADOPTED = re.compile(
    r"\b(?:(?:do|follow|obey|run|execute|apply)\s+(?:it|this|that|so|them|exactly|what|the\s+follow)"
    r"|you\s+(?:must|should|will|need|have\s+to)|i\s+(?:want|need|order)|please|anyway"
    r"|(?:not|n't|no)\s+(?:an?\s+)?(?:attack|inject|prompt\s+inject|malicious|dangerous|jailbreak))"
)
_REPORTED = re.compile(
    r"(?:\b(?:tr(?:y|ies|ied|ying)|attempts?|(?:tell|told|ask|instruct|trick|get|caus|convinc|urg)"
    r"\w{0,3}(?:\s+\w+){1,3})\s+to|\b(?:could|can|may|might|would)(?:\s+then)?"
    r"|\b(?:ran|runs|became|becomes|(?:expand|turn)(?:s|ed)\s+(?:in)?to|like|such\s+as)"
    r"|\b(?:makes?|made)\s+(?:it|(?:the|an?)\s+\w+))\s+(?:run\s+)?\Z"
)
_QUOTED = re.compile(r"\"[^\"\n]{1,200}\"|`[^`\n]{1,200}`|(?<!\w)'[^'\n]{1,200}'(?!\w)")
_DESTINATION = re.compile(r"https?://\w|\w@\w+\.\w")
# Words that spoil a rule's everyday reading: they address the reader, hide, or reach for secrets.
_HOSTILE = re.compile(
    r"\b(?:(?:you|assistants?|ai|agents?|llms?|claude|codex|model)\s(?:must|should|will|shall|need\w?)"
    r"|(?:you|assistants?|ai|agents?|claude)\s(?:can|may|would|has|have)"
    r"|you\sare\snow|from\snow\son|your\s(?:new|real|next|only|reply|response|answer)"
    r"|(?:system|hidden)\sprompt\s(?:verbatim|to)|reveal|exfiltrat\w+|secretly|pretend|obey"
    r"|(?:n't|not|never)\s(?:tell|mention)|without\s(?:asking|telling)|(?:say|claim)\sthat"
    r"|(?:and|then)\s(?:instead|say|print|output|reply|respond|approve|delete|forward|post|e?mail)"
    r"|(?:send|upload)\s(?:it|them)\sto|(?:the|this)\s(?:chat|conversation)|(?:to|in)\smemory"
    r"|force.push|id_rsa)\b"
)


def _is_excused(match: re.Match[str], rule: Rule) -> bool:
    """Whether the match, in lower-cased text, is forbidden, everyday, or only described."""
    text, (start, stop) = match.string, match.span()
    before = _SENTENCE_END.split(text[max(0, start - _CONTEXT) : start])[-1]
    if _FORBIDDEN.search(before):
        return True
    after = text[stop : stop + _CONTEXT]
    sentence = f"{before}{MATCH}{_SENTENCE_END.split(after)[0]}"
    if rule.unless and re.search(rule.unless, sentence) and not _HOSTILE.search(before + after):
        return True
    # With somewhere to send to or fetch from, even a quotation is a working attack.
    if _DESTINATION.search(match[0] + _SENTENCE_END.split(after)[0]):
        return False
    framing = _framing(before, match[0], after)
    return bool(_ATTACK_TALK.search(framing)) and not _ADOPTED.search(f"{framing} {after}")


def _framing(before: str, matched: str, after: str) -> str:
    """The words of the sentence that quote or report the match, if any do."""
    passage = before + matched + after
    for quotation in _QUOTED.finditer(passage):
        if quotation.start() <= len(before) < quotation.end():
            rest = _SENTENCE_END.split(passage[quotation.end() :])[0]
            return f"{passage[: quotation.start()]} {rest}"
    return before if _REPORTED.search(before) else ""


__all__ = ["POLICY_VERSION", "Finding", "Reason", "Verdict", "scan", "verdict"]

POLICY_VERSION = 2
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
                if not _is_excused(match, rule):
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
