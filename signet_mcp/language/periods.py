"""Read the dates that a query names ("last Tuesday", "in March", "2026-03-01") as periods."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_NUMBERS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNTS = {"a": 1, "an": 1, "couple": 2, "few": 3, "several": 4, "eleven": 11, "twelve": 12} | {
    word: number for number, word in enumerate(_NUMBERS, start=1)
}
_DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
_YEARS_BACK = 10  # "In March" can mean any March.

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)})(?: of)?"
_UNIT = rf"(?P<unit>{'|'.join(_DAYS_IN)})s?"
_ONE_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime


_Reader = Callable[[re.Match[str], datetime], Iterator[Period]]


def read_periods(query: str, now: datetime) -> tuple[list[Period], str]:
    """Return every period that `query` may mean, in `now`'s time zone, and its other words."""
    periods: list[Period] = []
    unread = " ".join(query.lower().split())
    for pattern, read in _READERS:
        for found in pattern.finditer(unread):
            with suppress(ValueError, OverflowError):  # "31 June" names no date.
                periods.extend(read(found, now))
        unread = pattern.sub(" ; ", unread)
    return list(dict.fromkeys(periods)), unread


def _calendar(found: re.Match[str], now: datetime) -> Iterator[Period]:
    parts = found.groupdict()
    month, day = parts.get("month"), parts.get("day")
    number = None if not month else int(month) if month.isdigit() else _MONTHS.index(month[:3]) + 1
    if year := parts.get("year"):
        yield _calendar_period(now, int(year), number, int(day) if day else None)
        return
    for recent in range(now.year, now.year - _YEARS_BACK, -1):
        with suppress(ValueError):  # Most years have no 29 February.
            yield _calendar_period(now, recent, number, int(day) if day else None)


def _calendar_period(now: datetime, year: int, month: int | None, day: int | None) -> Period:
    start = datetime(year, month or 1, 1 if day is None else day, tzinfo=now.tzinfo)
    if day:
        return Period(start, start + _ONE_DAY)
    if month:
        return Period(start, (start + 31 * _ONE_DAY).replace(day=1))
    return Period(start, start.replace(year=year + 1))


def _ago(found: re.Match[str], now: datetime) -> Iterator[Period]:
    """People round: "two weeks ago" is give or take a few days."""
    unit = _DAYS_IN[found["unit"]] * _ONE_DAY
    middle = now - _count(found) * unit
    slack = unit * (1.5 if found["count"] in ("few", "several") else 0.5)
    yield Period(middle - slack, middle + slack)


def _trailing(found: re.Match[str], now: datetime) -> Iterator[Period]:
    yield Period(now - _count(found) * _DAYS_IN[found["unit"]] * _ONE_DAY, now)


def _this_or_last(found: re.Match[str], now: datetime) -> Iterator[Period]:
    """ "Last week" is the calendar week before this one, or the seven days up to now."""
    start = _start_of(found["unit"], now)
    if found["which"] == "last":
        start = _start_of(found["unit"], start - _ONE_DAY)
    yield Period(start, now)


def _weekday(found: re.Match[str], now: datetime) -> Iterator[Period]:
    weekend = found["name"] == "weekend"
    weekday = _WEEKDAYS.index("saturday" if weekend else found["name"])
    start = _start_of("day", now) - ((now.weekday() - weekday - 1) % 7 + 1) * _ONE_DAY
    yield Period(start, start + (2 if weekend else 1) * _ONE_DAY)


def _near_day(found: re.Match[str], now: datetime) -> Iterator[Period]:
    days_back = 2 if found["before"] else 1 if found["yesterday"] else 0
    start = _start_of("day", now) - days_back * _ONE_DAY
    yield Period(start, start + _ONE_DAY)


def _count(found: re.Match[str]) -> int:
    count = found["count"] or "one"
    return _COUNTS.get(count) or int(count)


def _start_of(unit: str, moment: datetime) -> datetime:
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "day": midnight,
        "week": midnight - moment.weekday() * _ONE_DAY,
        "month": midnight.replace(day=1),
        "year": midnight.replace(month=1, day=1),
    }[unit]


# Most specific first: what one pattern has read, the next does not see.
_PATTERNS: tuple[tuple[str, _Reader], ...] = (
    (rf"{_YEAR}[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _calendar),
    (rf"{_DAY} (?:of )?{_MONTH},? ?{_YEAR}", _calendar),
    (rf"{_MONTH}\.? {_DAY}(?:(?:, ?| ){_YEAR})?", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"(?:on|the) {_DAY} (?:of )?{_MONTH}", _calendar),
    (rf"(?:in|during|of|last|this|early|late|mid)[ -]{_MONTH}", _calendar),
    (rf"(?:in|during) {_YEAR}", _calendar),
    (rf"{_COUNT} {_UNIT} (?:ago|back)", _ago),
    (rf"(?:past|the last) (?:{_COUNT} )?{_UNIT}(?! of)", _trailing),
    (rf"last {_COUNT} {_UNIT}", _trailing),
    (r"(?P<which>this|last) (?P<unit>week|month|year)(?! of)", _this_or_last),
    (rf"(?:last|on|past|over the) (?P<name>weekend|{'|'.join(_WEEKDAYS)})", _weekday),
    (
        r"(?P<before>day before )?(?P<yesterday>yesterday|last night)"
        r"|today|this (?:morning|afternoon|evening)",
        _near_day,
    ),
)
_READERS = tuple((re.compile(rf"\b(?:{pattern})\b"), read) for pattern, read in _PATTERNS)
