"""How pages put things: dates in the machine's time zone, and messages for a person.

An operation words its messages for an agent or a terminal. Here a command that has a page becomes
a link, an argument becomes its field's name, and advice on what to pass is left out.
"""

import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Literal

from signet_mcp.text import counted, one_line

NAMED_CHARACTERS = 80

_FIELDS = {"content": "Text", "query": "Search", "applies_to": "Commands or paths"}
_PAGES = {
    "signet review approve --overrule": ("See what was rejected", "/review?rejected=1"),
    "signet review": ("Go to Review", "/review"),
    "signet recover": ("Go to Forgotten", "/forgotten"),
    "signet rules list": ("Go to Rules", "/rules"),
    "signet rules accept": ("See the candidates", "/rules?status=candidate"),
    "signet rules relax": ("Go to Rules", "/rules"),
    "signet rules add": ("Go to Rules", "/rules"),
    "signet sessions": ("Go to Sessions", "/sessions"),
    "signet source list": ("Go to Sources", "/sources"),
    "signet token list": ("Go to Tokens", "/tokens"),
}
_FOR_AGENTS = re.compile(
    r"\b(?:pass (?:an|one)|that id|the id|a turn's id|an id or|smaller offset|knowledge tree)\b"
)
_ID = re.compile(r"'?\b([mtdcq])_[a-z2-7]{14}\b'?")
_THINGS = {"m": "memory", "t": "turn", "d": "document", "c": "claim", "q": "proposal"}
_PIECE = re.compile(rf"`([^`]+)`|{_ID.pattern}")


def _local(moment: str) -> datetime:
    return datetime.fromisoformat(moment).astimezone()


def day(moment: str) -> str:
    return _written(_local(moment))


def utc_day(moment: str) -> str:
    """For a date of validity, which is a day in UTC and would be another one elsewhere."""
    return f"{_written(datetime.fromisoformat(moment).astimezone(UTC))} UTC"


def with_utc_days(notes: str) -> str:
    return re.sub(r"\b\d{4}-\d\d-\d\d\b", lambda found: utc_day(f"{found[0]}T00:00+00:00"), notes)


def clock(moment: str) -> str:
    return f"{_local(moment):%H:%M}"


def exact(moment: str) -> str:
    return f"{day(moment)}, {_local(moment):%H:%M %Z}"


def ago(moment: str) -> str:
    seconds = (datetime.now(UTC) - _local(moment)).total_seconds()
    if not -60 < seconds < 7 * 86400:
        return day(moment)
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= size:
            return f"{counted(int(seconds // size), unit)} ago"
    return "just now"


def zone() -> str:
    return f"{datetime.now().astimezone():%Z}"


def _written(when: date) -> str:
    return f"{when.day} {when:%b %Y}"


def spaced(code: str) -> str:
    return code.replace("_", " ")


def named(text: str) -> str:
    return f"“{one_line(text, NAMED_CHARACTERS)}”"


@dataclass
class Piece:
    text: str
    is_code: bool = False
    path: str | None = None


@dataclass
class Action:
    """A link, or with `fields` a button that posts them."""

    label: str
    path: str
    fields: dict[str, str] | None = None


@dataclass
class Notice:
    pieces: list[Piece]
    actions: list[Action] = field(default_factory=list)
    tone: Literal["done", "warning"] = "warning"


def done(text: str, *actions: Action) -> Notice:
    return Notice([Piece(text)], list(actions), "done")


def caution(text: str, *actions: Action) -> Notice:
    return Notice([Piece(text)], list(actions))


def reworded(message: str) -> Notice:
    """An operation's refusal, warning or advice."""
    message = re.sub(r"Missing argument (`[^`]+`)", r"\1 is missing", message)
    message = re.sub(r"Invalid (`[^`]+`)", r"\1", message).replace("A person can", "You can")
    message = re.sub(r"\bNo (\w+) has id '[^']*'", r"There is no such \1", message)
    message = re.sub(r"\bits claim (?=c_)", "", message)
    message = message.replace(": string should", ": each should").replace("superseded", "replaced")
    notice = Notice([])
    for number, sentence in enumerate(re.split(r"(?<=\.) (?=[A-Z`])", message)):
        page = next((page for command, page in _PAGES.items() if command in sentence), None)
        notice.actions += [Action(*page)] if page else []
        if number == 0 or not (page or _FOR_AGENTS.search(sentence)):
            notice.pieces += [Piece(" ")] * bool(number) + _pieces(sentence)
    return notice


def _pieces(sentence: str) -> list[Piece]:
    pieces, at = [], 0
    for match in _PIECE.finditer(sentence):
        pieces += [Piece(sentence[at : match.start()]), _piece(match)]
        at = match.end()
    return [*pieces, Piece(sentence[at:])]


def _piece(match: re.Match[str]) -> Piece:
    if quoted := match[1]:
        if argument := re.fullmatch(r"([a-z_]+)(?:\.\d+)?", quoted):
            return Piece(_FIELDS.get(argument[1], spaced(argument[1]).capitalize()))
        return Piece(quoted, is_code=True)
    this = "this" if match.start() else "This"
    return Piece(f"{this} {_THINGS[match[2]]}", path=path_of(match[0].strip("'")))


def path_of(any_id: str) -> str | None:
    """The page of a row or a claim. A proposal has none."""
    section = {"c": "claims", "q": None}.get(any_id[0], "memories")
    return section and f"/{section}/{any_id}"


FILTERS = (ago, clock, day, exact, path_of, reworded, spaced, utc_day, with_utc_days)
