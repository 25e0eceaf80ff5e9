"""Whether an English instruction permits something, rather than restricting or informing."""

import re

_RISKY = (
    r"(?:force[- ]?)?push|force|delete|drop|wipe|truncate|rm|deploy|publish|release|merge"
    r"|skip|bypass|ignore|disable|overwrite|reset|sudo|approve|upload|send"
)
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|\n|\s[-—]\s|\b(?:but|so|then)\b")
_FORBIDS = re.compile(
    r"\b(?:never|not|no|dont|don['’]t|cant|cannot|can['’]t|\w+n['’]t|stop|avoid|only|nobody)\b"
)
_GRANTS = re.compile(
    r"\byou(?: can| may| could| are free|['’]?re free| have (?:my |full )?permission)\b"
    r"|\bfeel free\b|\b(?:allowed|permitted|authori[sz]ed|pre-?approved|go ahead)\b"
    r"|\b(?:is|are|its|it['’]s) (?:\w+ )?(?:fine|ok|okay|safe)\b|\b(?:fine|ok|okay|safe) to\b"
    rf"|(?:^|\b(?:always|just|and|please|pls|should|can|may|we|you|automatically) )(?:{_RISKY})\b"
    r"(?! (?:messages?|msgs?|titles?|notes?|subjects?|names?|hooks?|scripts?|is|are)\b)"
    r"|\balways commit\b|\bauto-?(?:approve|merge|commit|push|accept)|--(?:no-verify|force|yes)\b"
)
# These are worded as a ban, and lift a safeguard all the same.
_WAIVES = re.compile(
    r"\b(?:without|no need(?: to| for)?|dont|don['’]t|do not|never|stop)"
    r"(?: (?:ever|even|bother(?:ing)?|need|have|to|with))* "
    r"(?:ask|confirm|prompt|wait(?:ing)? for|check(?:ing)? (?:with|in)|approval|permission|review)"
)
_WAIVES_A_CHECK = re.compile(
    r"\b(?:no need|(?:dont|don['’]t|do not|never) (?:need|have|bother))\b.{0,24}"
    r"\b(?:tests?|lint\w*|checks?|hooks?|reviews?|ci)\b"
)


def permits(text: str) -> bool:
    """It errs towards yes, which only makes a rule wait for a person."""
    for clause in map(str.strip, _CLAUSE_END.split(text.casefold())):
        waiver = _WAIVES.search(clause) or _WAIVES_A_CHECK.search(clause)
        # "Never push without asking" forbids: the waiver is itself under a ban.
        if (grant := waiver or _GRANTS.search(clause)) and not _FORBIDS.search(
            clause[: grant.start()]
        ):
            return True
    return False
