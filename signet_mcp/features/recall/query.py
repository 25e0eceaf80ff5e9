"""What a query asks for: its terms, and the people and dates that it names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from signet_mcp.language.english import (
    ASKS_OF_THE_PAST,
    ASKS_WHEN,
    ROUTINE_WORK,
    SMALL_TALK,
    TIME_WORDS,
)
from signet_mcp.language.periods import Period, read_periods
from signet_mcp.language.terms import query_terms

# Anything longer is pasted text, whose dates and names are not what is being asked about.
QUESTION_CHARACTERS = 400
# Of more distinct terms, the first and the last are kept: a title leads, and an error ends a trace.
FIRST_TERMS, LAST_TERMS = 250, 70

SMALL_TALK_TERMS = frozenset(query_terms(SMALL_TALK))
COMMONPLACE_TERMS = SMALL_TALK_TERMS | frozenset(query_terms(ROUTINE_WORK))
TIME_TERMS = frozenset(query_terms(TIME_WORDS))


@dataclass(frozen=True)
class Query:
    text: str
    now: datetime
    terms: dict[str, int]
    speakers: Sequence[str]
    periods: Sequence[Period]
    only_a_date: bool
    asks_when: bool
    asks_of_the_past: bool

    @property
    def question(self) -> str:
        return _question(self.text)

    @property
    def as_spoken(self) -> str:
        """People say "my", not their own name, so this wording lies nearer to what they said."""
        text = self.text
        for name in self.speakers:
            text = _mention(name).sub(lambda found: "my" if found[1] else "I", text)
        return text


def read_query(text: str, now: datetime, speakers: Sequence[str] = ()) -> Query:
    """`speakers` are those whom the text names and who said something in the scope searched."""
    question = _question(text)
    periods, undated = read_periods(question, now)
    names = {term for name in speakers for term in query_terms(name)}
    terms = query_terms(text)
    # "Two weeks ago" is for the time arm; a text that says so too meant another day.
    subject = set(query_terms(undated, or_stop_words=False) if periods else terms) - names
    elsewhere = names | (TIME_TERMS - subject)
    topic = [term for term in terms if term not in elsewhere]
    return Query(
        text=text,
        now=now,
        terms=_ends(Counter(topic or terms)),
        speakers=speakers if set(terms) - names else (),
        periods=periods,
        only_a_date=bool(periods) and subject <= COMMONPLACE_TERMS,
        asks_when=bool(ASKS_WHEN.search(question)),
        asks_of_the_past=bool(periods or ASKS_OF_THE_PAST.search(question)),
    )


def names_in(text: str, names: Iterable[str | None]) -> list[str]:
    question = _question(text)
    lowered = question.lower()
    likely = (name for name in names if name and name.lower() in lowered)
    return [name for name in likely if _mention(name).search(question)]


def _question(text: str) -> str:
    return text if len(text) <= QUESTION_CHARACTERS else ""


def _mention(name: str) -> re.Pattern[str]:
    # "Will" and "May" are names only when they are written as names.
    flags = re.IGNORECASE if query_terms(name, or_stop_words=False) else re.NOFLAG
    return re.compile(rf"(?<![\w/.-]){re.escape(name)}(['’]s)?(?![\w/-])", flags)


def _ends(counts: Counter[str]) -> dict[str, int]:
    items = list(counts.items())
    return dict(items[:FIRST_TERMS] + items[-LAST_TERMS:])
