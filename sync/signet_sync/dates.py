"""Dates as people and spreadsheets write them. What is ambiguous is never guessed."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from signet_sync.errors import SyncError

_NUMERIC = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d{2})(?!\d)")
_NUMBER = re.compile(r"\d+(\.\d+)?")
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# Two defaults that differ in every part: a date that leaves one out parses differently under each.
_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))


class AmbiguousDate(SyncError):
    pass


def parse_date(written: str, day_first: bool | None = None) -> datetime:
    """In UTC unless it says otherwise. Also reads Unix times and spreadsheet day numbers."""
    text = unicodedata.normalize("NFKC", written).strip()
    try:
        moment = _from_number(text) if _NUMBER.fullmatch(text) else _from_words(text, day_first)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError, ArithmeticError, Warning):
        moment = datetime.min
    if moment.year < 1000:
        raise SyncError(f"{text[:40]!r} is not a date; write it like 2026-03-01")
    return moment


def infer_day_first(dates: Iterable[str]) -> bool | None:
    """The order of day and month, if the dates that can be read only one way all agree on it."""
    orders = {_evident_order(text.strip()) for text in dates} - {None}
    return orders.pop() if len(orders) == 1 else None


def _evident_order(text: str) -> bool | None:
    match = _NUMERIC.search(text)
    if match is None or text[: match.start()][-1:].isdigit():
        return None
    first, second = int(match[1]), int(match[3])
    return True if first > 12 or match[2] == "." else False if second > 12 else None


def _from_number(text: str) -> datetime:
    number = float(text)
    if len(text) == len("20260301") and text.isdigit():
        return datetime.strptime(text, "%Y%m%d")
    if 20_000 < number < 80_000:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86400))
    if number < 1e8:
        raise ValueError(text)
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)


def _from_words(text: str, day_first: bool | None) -> datetime:
    from dateutil import parser  # Most leaders never need it.

    if len(text) > 64:
        raise ValueError(text)
    order = _evident_order(text)
    match = _NUMERIC.search(text)
    if order is None and match and not text[: match.start()][-1:].isdigit():
        order = day_first
        if order is None and int(match[1]) != int(match[3]):
            raise AmbiguousDate(
                f"{text!r} could be day/month or month/day; pass --day-first or --month-first"
            )
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # An unknown zone would otherwise be ignored.
        one, other = (parser.parse(text, default=d, dayfirst=bool(order)) for d in _DEFAULTS)
    if one != other:
        raise ValueError(text)
    return one
