"""Whether an English sentence takes back or changes what an earlier one said.

It goes by the shape of the two sentences and the words that they share, and knows no product names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal, NamedTuple

from signet_mcp.language.clauses import TypedClause, asserted, sentences, typos_of
from signet_mcp.language.english import ROUTINE_WORK
from signet_mcp.language.terms import query_terms

Terms = frozenset[str]
_Kind = Literal["number", "path", "tool", "meaning", "name"]

# Words that two sentences may share without being about the same thing.
_FILLER = frozenset(
    query_terms(
        """actually add already altogether always anymore anything anywhere btw codebase completely
        currently decided edit entirely ever everything everywhere finally fyi get give right
        instead keep let longer make need never new now officially old one prefer project put
        really repo repository run still stop stuff team thing touch use want whole write
        yesterday last week month ago recently days"""
    )
)
_ROUTINE = frozenset(query_terms(ROUTINE_WORK))
_SHORTEST_MISTYPED = 6

_WHO = (
    r"^(?:(?:we|i|they|(?:the )?team) |\w+ (?=ha(?:ve|s) ))?"
    r"(?:(?:have|has|are|just|finally|already|now|also|actually|recently|since|fully) )*"
)
_MOVED = (
    r"(?:moved|switched|migrated|changed|upgraded|downgraded|bumped|renamed|ported|raised|lowered"
    r"|increased|reduced|(?<=we are )(?:moving|switching|migrating))"
)
_USE = r"(?:use|using|uses|on|need|support|run|running|have|want|like|prefer|rely on|depend on)"
_BE = r"(?:is|are|was|were|got|has been|have been)"
_TO = r"(?: over| back)? (?:to|onto) (?P<new>.+)"
_OLD = r"(?P<old>.+?)"
# Each of these says that `old` is no longer so.
_ENDINGS = [
    rf"\b{_MOVED} (?:\S+ ){{0,4}}?(?:away from|off of|off|from) {_OLD}(?:{_TO})?$",
    rf"{_WHO}(?:replaced|swapped(?: out)?) {_OLD}(?: out)? (?:with|by|for) (?P<new>.+)",
    rf"^{_OLD} {_BE} (?:now )?(?:replaced|superseded|swapped out) (?:with|by|for) (?P<new>.+)",
    r"^(?P<new>\S+(?: \S+)?) (?:has replaced|replaced|replaces|took over from) (?P<old>\S+)$",
    rf"{_WHO}(?:dropped|ditched|retired|abandoned|dumped|scrapped|deprecated|decommissioned"
    rf"|got rid of|gotten rid of|ripped out|threw out|gave up on"
    r"|(?:stopped|quit) using|done with(?= \S+$)"
    rf"|(?:removed|killed|uninstalled)(?! (?:the|an?|some|my)\b)) {_OLD}"
    r"(?: (?:for|in favou?r of) (?P<new>.+))?$",
    rf"^(?!(?:the|my|an?|that|this) (?!\S+ thing )){_OLD}(?: {_BE}|s(?! out)) (?:now |long |all )?"
    r"(?:gone|out|dead|history|no more|removed)(?: now| for good| last \w+)?$",
    rf"^{_OLD} {_BE} (?:now )?(?:deprecated|retired|obsolete|dropped|decommissioned|banned"
    r"|no longer (?:used|needed|required|supported|true|a thing)|not (?:used|needed) anymore)\b",
    rf"{_WHO}(?:no longer|(?:dont|not)(?=.* anymore)) {_USE} {_OLD}(?: anymore\b.*)?$",
    r"^(?:no more|(?:we|i) used to use) (?P<old>.+)",
    r"^(?:we dont|not) (?P<old>\S+) anymore$",
    rf"{_WHO}(?:ripped|threw|phased) (?P<old>\S+) out$",
]
# These say it only of what the earlier sentence chose.
_REJECTIONS = [
    rf"{_WHO}(?:dont|never|stop|not) (?:ever )?(?:use|using) (?P<old>.+)",
    r"\b(?:use|using|prefer|its|on) (?P<new>.+?) (?:instead of|rather than|over|not) (?P<old>.+)",
    r"^(?:not|instead of|ditch|goodbye|we left|we are off) (?P<old>\S+)(?: now)?$",
    rf"{_WHO}(?:drop|dropping|ditching) (?P<old>\S+) for (?P<new>.+)",
    rf"{_WHO}renamed (?P<old>\S+) to (?P<new>\S+)$",
    rf"{_WHO}(?:switch|move|migrate) (?:away from|off|from) {_OLD}(?:{_TO})?$",
]
_WITHDRAWAL = re.compile(
    r"\b(?:forget|ignore|disregard|scratch|scrap|never ?mind|take back|drop) "
    r"(?:(?:what|everything|all) i (?:said|told you|wrote)(?: \w+)? (?:about|on|re)"
    r"|(?:that|the|my) (?:rule|thing|note|bit) (?:about|on|against)"
    r"|(?:the|that|my)(?= .+ (?:rule|ban)$)) (?:no |never )?(?P<old>.+?)(?: rule| ban)?$"
    r"|\bi (?:was wrong|(?:have )?changed my mind) about (?P<wrong>.+)"
    r"|^(?:the )?(?:no )?(?P<rule>.+?) (?:rule|ban) (?:is (?:gone|lifted|over)|no longer applies)"
)
_PERMISSION = re.compile(
    r"^(?P<it>.+?) (?:is|are) (?:\w+ )?(?<!not )(?:fine|ok|okay|allowed|welcome|unbanned)\b"
    r"|\b(?:(?:you|we) (?:can|may)|(?:fine|ok|okay|free|allowed) to) (?!not\b)(?P<action>.+)"
)
_NEGATION = re.compile(
    r"\b(?:never|dont|not|no longer|no|stop(?:ped)?(?= \w+ing)|avoid|cant|cannot|mustnt"
    r"|shouldnt|wont|instead of|rather than|hands off)\b(?: to\b)?"
)
_BAN_AFTER = re.compile(r"^(?P<it>.+?) (?:is|are) (?:banned|forbidden|off limits|not allowed)\b")
_LASTING = re.compile(r"\b(?:never|always|anymore|no longer|from now on|we|stop)\b")
_NOW = re.compile(
    r" ?\b(?:from now on|these days|nowadays|now|instead$|after all|again$"
    r"|(?:from|as of|since|starting) (?:this|last|today|yesterday)\b.*)"
)
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"(?:january|february|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber)"
_SPAN = rf"(?:{_DAY}|morning|night|day|week(?:end)?|sprint|month|quarter|year|while|holiday)s?"
# When a thing was given up is no part of its name, nor what it was used for.
_WHEN = re.compile(
    rf" ?\b(?:(?:as of |since |early |back )?(?:on {_DAY}|in {_MONTH}|(?:last|this) {_SPAN}"
    rf"|yesterday)|(?:as of|since) {_DAY}|(?:over|during|at) the {_SPAN}|the other {_SPAN}"
    rf"|(?:an? )?(?:few |couple (?:of )?|\d+ |two |three )?{_SPAN} (?:ago|back)|ages ago)\b"
)
_CHOSEN = re.compile(r"\b(?:uses?|using|prefer|with|via|is|are|on|run|go to) (?=(\S+ ?\S*))")
_QUALIFIER = re.compile(r" (?:for|in|on|as|when|inside|at) ")

_LINK = (
    r"(?:(?:is|are)(?: (?:hosted|deployed|stored|kept|set|running))?|lives?|runs?|listens?|goes|go"
    r"|comes?|sits?|deploys?|points?|defaults?|expires?) (?:on|in|at|to|under|from|with|via|through"
    r"|after)|(?:is|are) \w+ed (?:by|with|in)|uses?|means|is|are|="
)
_SETTINGS = [
    rf"{_WHO}{_MOVED}(?: over| back)? to (?P<value>.+?) for (?P<subject>.+)",
    rf"{_WHO}{_MOVED} (?P<subject>.+?)(?: over| back)? (?:to|onto) (?P<value>.+)",
    rf"^(?P<subject>.+?) (?:{_BE} |has |have )?{_MOVED}(?: over| back)? (?:to|onto) (?P<value>.+)",
    rf"{_WHO}(?:always )?(?:use|using|prefer) (?P<value>.+?) (?:for|as) (?P<subject>.+)",
    r"^its (?P<value>\S+) for (?P<subject>.+)",
    r"^we (?P<subject>deploy|publish|host|log|run) (?:to|on|with|via|through) (?P<value>.+)",
    r"^(?P<value>\S+) (?P<subject>(?:owns|maintains) .+)",
    r"^for (?P<subject>.+?) (?:we )?use (?P<value>.+)",
    rf"{_WHO}(?:always )?run (?P<subject>.+?) (?:with|via|using|through) (?P<value>.+)",
    rf"^(?P<subject>\S+(?: \S+){{0,4}}?) (?P<link>{_LINK}) (?P<value>.+)",
]
# How a thing is doing, which is no setting of it.
_CONDITION = re.compile(
    r"(?:(?:all|much|way|very|too|really|still|so|a bit) )*(?:\w+(?:ing|ed|ly)|green|red|broken"
    r"|fine|ok|okay|good|bad|better|worse|slow\w*|fast\w*|flaky|done|ready|up|down|back|gone|out"
    r"|empty|wrong|right|correct|clean|stable|stuck|live|visible|also|not|no)\b"
)
# One of these uses many things at once, so "it now uses X" takes nothing back.
_SYSTEM = re.compile(r"\b(?:service|server|api|app|backend|frontend|worker|site|project|repo)$")
_NUMBERED = re.compile(r"(?<!\S)(?P<name>[^\s\d]*?)v?(?P<number>\d+(?:\.\d+)*)[a-z%]{0,3}(?!\S)")
_PATH = re.compile(r"\w/|/\w|\w\.[a-z]{2,4}\b|__")


class Reversal(NamedTuple):
    """The two sentences, verbatim."""

    newer: str
    older: str


class _Ending(NamedTuple):
    old: Terms
    purpose: Terms  # "for unit tests"
    of_a_choice: bool


class _Setting(NamedTuple):
    subject: Terms
    value: str
    kind: _Kind
    role: Terms  # The verb of "is owned by".
    is_change: bool
    is_one_of_many: bool


@dataclass
class _Reading:
    text: str = ""
    affirmed: set[str] = field(default_factory=set)
    instructions: list[Terms] = field(default_factory=list)  # Each affirming clause.
    bans: list[Terms] = field(default_factory=list)
    settings: list[_Setting] = field(default_factory=list)
    # The rest is what it may take back.
    endings: list[_Ending] = field(default_factory=list)
    arrivals: list[Terms] = field(default_factory=list)
    lasting_bans: list[Terms] = field(default_factory=list)
    permissions: list[Terms] = field(default_factory=list)
    withdrawals: list[Terms] = field(default_factory=list)
    is_change: bool = False


def reverses(newer: str, older: str) -> bool:
    """Restating, asking, supposing, an order for the moment and a mere mention do not."""
    return find_reversal(newer, older) is not None


def find_reversal(newer: str, older: str) -> Reversal | None:
    """Either text may have several sentences."""
    pairs = (Reversal(new, old) for new in sentences(newer) for old in sentences(older))
    return next((pair for pair in pairs if _takes_back(*map(_read, pair))), None)


def subjects_taken_back(sentence: str) -> Terms:
    """An earlier sentence that it reverses has one of these terms. Most sentences give none."""
    new = _read(sentence)
    changed = [s.subject for s in new.settings if s.is_change or s.kind == "number"]
    named = [*(ending.old for ending in new.endings), *new.lasting_bans, *new.withdrawals]
    versions = [_terms(name) for name, _ in _versions(new.text)] if new.is_change else []
    return frozenset().union(*changed, *named, *new.permissions, *versions)


def announces_change(sentence: str) -> bool:
    """As "no longer" and "now" do. A bare contradiction does not say which side is right."""
    reading = _read(sentence)
    return reading.is_change or bool(re.search(r"\b(?:anymore|no longer|stopped)\b", reading.text))


def _takes_back(new: _Reading, old: _Reading) -> bool:
    banned = frozenset().union(*old.bans)
    if any(_is_within(terms, old.affirmed | banned) for terms in new.withdrawals):
        return True
    if any(_is_much_the_same(terms, ban) for terms in new.permissions for ban in old.bans):
        return True
    if any(_is_within(terms, old.affirmed) for terms in new.arrivals):
        return False  # The earlier sentence has the new value already.
    return (
        any(_ends(ending, old) for ending in new.endings)
        or any(_is_much_the_same(ban, it) for ban in new.lasting_bans for it in old.instructions)
        or any(_resets(ours, theirs) for ours in new.settings for theirs in old.settings)
        or (new.is_change and _has_another_version(new.text, old.text))
    )


def _ends(ending: _Ending, old: _Reading) -> bool:
    if not _is_within(ending.old, old.affirmed) or ending.old <= _ROUTINE:
        return False
    if ending.purpose and ending.purpose.isdisjoint(old.affirmed):
        return False
    chosen = _CHOSEN.findall(old.text)
    return not ending.of_a_choice or any(ending.old & _terms(each) for each in chosen)


def _resets(new: _Setting, old: _Setting) -> bool:
    kinds = {new.kind, old.kind}
    if kinds == {"tool", "path"} or _is_within(_terms(new.value), _terms(old.value) | old.subject):
        return False
    if "number" in kinds and "meaning" not in kinds:
        return len(kinds) == 1 and _renumbers(new, old)
    left_out = old.subject - new.subject
    is_same_subject = _is_within(new.subject, old.subject) and len(left_out) < 2
    if not left_out.isdisjoint(old.role):  # Who owns a thing is not where it runs.
        return False
    return new.is_change and is_same_subject and not old.is_one_of_many


def _renumbers(new: _Setting, old: _Setting) -> bool:
    """With no word of change, nothing but the number may differ."""
    ours, theirs = (_NUMBERED.search(each.value) for each in (new, old))
    if not ours or not theirs or ours["number"] == theirs["number"]:
        return False
    our_words, their_words = (s.subject | _terms(_NUMBERED.sub("", s.value)) for s in (new, old))
    if our_words == their_words:
        return True
    is_alike = abs(len(ours["number"]) - len(theirs["number"])) < 2
    is_named = _is_within(new.subject, their_words) and not new.subject.isdisjoint(old.subject)
    has_other_unit = bool(our_words - their_words) and bool(their_words - our_words - old.subject)
    is_comparable = (is_alike or old.value[0].isdigit()) and not has_other_unit
    return new.is_change and is_named and is_comparable


def _has_another_version(new: str, old: str) -> bool:
    ours, theirs = dict(_versions(new)), dict(_versions(old))
    return any(theirs.get(name, number) != number for name, number in ours.items())


def _versions(text: str) -> list[tuple[str, str]]:
    """Of "we are on node 22" and "we target c++17"."""
    chosen = r"\b(?:we(?: are)?|were|^)(?: ?\w+ed to| ?on| ?uses?| ?using| targets?| require)"
    found = re.findall(rf"{chosen} ([a-z][a-z+#.]*) ?v?(\d+(?:\.\d+)*)\b", text)
    found += re.findall(r"^(?:the |our )?([a-z]+) version is v?(\d+(?:\.\d+)*)\b", text)
    return [(name, number) for name, number in found if name != "port"]


def _is_within(some: Terms, others: Terms | set[str]) -> bool:
    return bool(some) and all(_is_among(term, others) for term in some)


def _is_among(term: str, others: Terms | set[str]) -> bool:
    """A long name may be mistyped, or cut short by a suffix such as "db"."""
    # The stemmer leaves the plural of an abbreviation.
    return not {term, f"{term}s", term.removesuffix("s")}.isdisjoint(others) or any(
        term in typos_of(other) or other in typos_of(term) or term == other[:-2] != other[:4]
        for other in others
        if other[0] == term[0] and max(len(term), len(other)) >= _SHORTEST_MISTYPED
        if term.isalpha()
    )


def _is_much_the_same(new: Terms, old: Terms) -> bool:
    """ "Push to staging" is not "push to main", and "push to main" is less than "push"."""
    return _is_within(new, old) and 2 * len(new) > len(old)


def _terms(text: str | None) -> Terms:
    return frozenset(query_terms(text or "", or_stop_words=False)) - _FILLER


@lru_cache(maxsize=4096)
def _read(sentence: str) -> _Reading:
    clauses = asserted(sentence)
    reading = _Reading(", ".join(clause.text for clause in clauses))
    for clause in clauses:
        is_change = clause.corrects or bool(re.search(rf"{_NOW.pattern}|\b{_MOVED}\b", clause.text))
        reading.is_change |= is_change
        if not (_read_withdrawal(reading, clause) or _read_ending(reading, clause)):
            _read_statement(reading, clause, is_change)
    return reading


def _read_withdrawal(reading: _Reading, clause: TypedClause) -> bool:
    if found := _WITHDRAWAL.search(clause.text):
        reading.withdrawals.append(_terms(found["old"] or found["wrong"] or found["rule"]))
    return found is not None


def _read_ending(reading: _Reading, clause: TypedClause) -> bool:
    text = _WHEN.sub("", clause.text).strip()
    for shape in (*_ENDINGS, *_REJECTIONS):
        if found := re.search(shape, text):
            name, *purpose = _QUALIFIER.split(found["old"], maxsplit=1)
            old = _terms(name)
            reading.endings.append(_Ending(old, _terms(" ".join(purpose)), shape in _REJECTIONS))
            reading.bans.append(old)
            if new := found.groupdict().get("new"):
                reading.arrivals.append(_terms(_QUALIFIER.split(new)[0]))
                reading.affirmed |= _terms(new)
                reading.settings += _settings(f"use {new}", is_change=True)
            return True
    return False


def _read_statement(reading: _Reading, clause: TypedClause, is_change: bool) -> None:
    text = _NOW.sub("", clause.text).strip()
    is_lasting = bool(_LASTING.search(clause.text)) or is_change
    if ban := _BAN_AFTER.match(text):
        reading.bans.append(_terms(ban["it"]))
    elif negation := _NEGATION.search(text):
        before, after = _terms(text[: negation.start()]), _terms(text[negation.end() :])
        reading.affirmed |= before
        reading.bans += [after, before | after]
        if is_lasting and not text.startswith("there "):
            reading.lasting_bans.append(before | after)
        reading.settings += _settings(text[: negation.start()].strip(), is_change)
    else:
        reading.affirmed |= _terms(text)
        reading.instructions.append(_terms(text))
        reading.settings += _settings(text, is_change)
        reading.permissions += _permissions(clause, text, is_change)


def _permissions(clause: TypedClause, text: str, is_change: bool) -> Iterator[Terms]:
    is_standing = re.search(r"\b(?:always|from now on|we decided)\b", clause.text)
    if (found := _PERMISSION.search(text)) and (is_change or "allowed" in text):
        terms = _terms(found["it"] or found["action"])
        # "You can push now" answers a wait, and lifts no ban.
        if found["it"] or is_standing or len(terms) > 1 or re.search(r"\buse\b", text):
            yield terms
    elif is_standing or (
        is_change and re.match(rf"{_WHO}(?:use|using|{_MOVED} (?:back )?to) ", text)
    ):
        yield _terms(re.sub(_MOVED + "(?: back)?", "", text))


def _settings(text: str, is_change: bool) -> Iterator[_Setting]:
    for shape in _SETTINGS:
        if (found := re.match(shape, text)) and (subject := _terms(found["subject"])):
            link, value = found.groupdict().get("link") or "", found["value"]
            if link in ("is", "are") and _CONDITION.match(value):
                return
            participle = re.match(r"(?:is|are) (?!hosted|deployed|stored)(\w+ed) ", link)
            role = _terms(participle and participle[1])
            is_one_of_many = link.startswith("use") and bool(_SYSTEM.search(found["subject"]))
            kind = _kind_of(value, text)
            yield _Setting(subject | role, value, kind, role, is_change, is_one_of_many)
            return


def _kind_of(value: str, clause: str) -> _Kind:
    opening = " ".join(value.split()[:2])
    if " means " in clause:
        return "meaning"
    if (numbered := _NUMBERED.search(opening)) and not numbered["name"].isalpha():
        return "number"
    if re.search(r"\b(?:uses?|using|prefer|with|via)\b", clause.removesuffix(value)):
        return "tool"
    return "path" if _PATH.search(opening) else "name"
