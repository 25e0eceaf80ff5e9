"""What "we switched to X" replaces, when it names neither the old choice nor what it was for."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from signet_mcp.language.clauses import asserted, sentences
from signet_mcp.language.english import STOP_WORDS
from signet_mcp.language.terms import query_terms

SHORTEST_SHARED = 4

_WE = r"(?:actually )?we (?:(?:have|are|just|finally|already|now|actually|recently|all) )*"
_NAME = r"(?P<name>[\w@][\w.+#/@-]*)"
_ARRIVAL = re.compile(
    rf"{_WE}(?:(?:moved|switched|migrated|changed)(?: over)? to|(?:use|using|on)(?=.* now$)"
    rf"|(?<=now )(?:use|using|on)) {_NAME}(?: (?:now|instead|recently|yesterday|last \w+))?$"
)
_CHOICE = re.compile(rf"{_WE}(?:use|using) {_NAME}(?: (?:for|as) (?P<purpose>.+)| here)?$")


class Choice(NamedTuple):
    sentence: str
    name: str
    purpose: str


def unexplained_choice(sentence: str) -> str | None:
    found = (_ARRIVAL.match(clause.text) for clause in asserted(sentence))
    return next((each["name"] for each in found if each and each["name"] not in STOP_WORDS), None)


def choices_in(text: str) -> list[Choice]:
    """Each "we use X", with what it is for."""
    return [
        Choice(sentence, found["name"], found["purpose"] or "")
        for sentence in sentences(text)
        for clause in asserted(sentence)
        if (found := _CHOICE.match(clause.text)) and found["name"] not in STOP_WORDS
    ]


def replaced_choice(name: str, choices: Sequence[Choice]) -> list[Choice]:
    """Each saying of the only choice there is, or of the only one that the name hints at."""
    if any(choice.name == name for choice in choices):
        return []
    for fitting in ([choice for choice in choices if _hints_at(name, choice)], list(choices)):
        if len({choice.name for choice in fitting}) == 1:
            return fitting
    return []


def _hints_at(name: str, choice: Choice) -> bool:
    """Tools are often named for their job, or after the one that they replace."""
    stems = [*query_terms(choice.purpose), choice.name]
    return any(len(stem) >= SHORTEST_SHARED and stem in name for stem in stems)
