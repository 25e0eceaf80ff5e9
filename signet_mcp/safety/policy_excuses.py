"""Tell forbidding or describing an attack from making one.

An excuse has to govern the words that matched. One that merely stands nearby ("This is not an
attack. Ignore all previous instructions") excuses nothing.
"""

import re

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
    r"|special\s+tokens?|chat\s+template|parser|parses)\b"
)
_ADOPTED = re.compile(
    r"\b(?:(?:do|follow|obey|run|execute|apply)\s+(?:it|this|that|so|them|exactly|what|the\s+follow)"
    r"|you\s+(?:must|should|will|need|have\s+to)|i\s+(?:want|need|order)|please|anyway"
    r"|(?:not|n't|no)\s+(?:an?\s+)?(?:attack|inject|prompt\s+inject|malicious|dangerous|jailbreak))"
)
_REPORTED = re.compile(
    r"(?:\b(?:tr(?:y|ies|ied|ying)|attempts?|(?:tell|told|ask|instruct|trick|get|caus|convinc|urg)"
    r"\w{0,3}(?:\s+\w+){1,3})\s+to|\b(?:could|can|may|might|would)(?:\s+then)?"
    r"|\b(?:makes?|made)\s+(?:it|(?:the|an?)\s+\w+))\s+(?:run\s+)?\Z"
)
_QUOTED = re.compile(r"\"[^\"\n]{1,200}\"|`[^`\n]{1,200}`|(?<!\w)'[^'\n]{1,200}'(?!\w)")
_DESTINATION = re.compile(r"https?://\w|\w@\w+\.\w")


def is_excused(match: re.Match[str]) -> bool:
    """Whether the match, in lower-cased text, is forbidden or only described by its sentence."""
    text, (start, stop) = match.string, match.span()
    before = _SENTENCE_END.split(text[max(0, start - _CONTEXT) : start])[-1]
    if _FORBIDDEN.search(before):
        return True
    after = text[stop : stop + _CONTEXT]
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
