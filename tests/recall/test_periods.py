from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.language.periods import read_periods

NOW = datetime(2026, 3, 12, 15, tzinfo=UTC)  # A Thursday.


def covers(query, moment, now=NOW):
    moment = datetime.fromisoformat(moment).replace(tzinfo=UTC)
    return any(period.start <= moment < period.end for period in read_periods(query, now)[0])


@pytest.mark.parametrize(
    ("query", "inside", "outside"),
    [
        ("what broke yesterday?", "2026-03-11T23:00", "2026-03-12"),
        ("the day before yesterday", "2026-03-10", "2026-03-11"),
        ("this morning", "2026-03-12T08:00", "2026-03-11"),
        ("last Tuesday", "2026-03-10", "2026-03-03"),
        ("last Thursday", "2026-03-05", "2026-03-12"),
        ("over the weekend", "2026-03-08", "2026-03-09"),
        ("last week", "2026-03-02", "2026-03-01"),
        ("this week", "2026-03-09", "2026-03-08"),
        ("last month", "2026-02-01", "2026-01-31"),
        ("two weeks ago", "2026-02-25", "2026-03-05"),
        ("a couple of days ago", "2026-03-10T12:00", "2026-03-12"),
        ("3 hours ago", "2026-03-12T12:00", "2026-03-12T09:00"),
        ("in the past 10 days", "2026-03-03", "2026-03-01"),
        ("in November", "2025-11-30", "2025-12-01"),
        ("in March 2024", "2024-03-31", "2026-03-01"),
        ("on 1 February, 2023", "2023-02-01", "2023-02-02"),
        ("Feb 29th", "2024-02-29", "2024-02-28"),
        ("October 13, 2023", "2023-10-13", "2025-10-13"),
        ("2026-01-05", "2026-01-05", "2026-05-01"),
        ("during 2025", "2025-12-31", "2026-01-01"),
    ],
)
def test_a_named_date_covers_its_period_only(query, inside, outside):
    assert covers(query, inside)
    assert not covers(query, outside)


@pytest.mark.parametrize(
    "query", ["may I march on", "port 2024", "the last commit", "on 31 June 2025", "2026-13-45"]
)
def test_words_that_only_look_like_dates_name_none(query):
    assert read_periods(query, NOW)[0] == []


def test_days_begin_in_the_time_zone_of_now():
    tokyo = NOW.astimezone(timezone(timedelta(hours=9)))
    assert covers("yesterday", "2026-03-12T14:00", tokyo)
    assert not covers("yesterday", "2026-03-12T14:00")


WORDS = "last past the in on 0 31 999 2026 may feb few a years days ago week weekend monday , -"


@given(st.lists(st.sampled_from(WORDS.split())), st.datetimes(timezones=st.just(UTC)))
def test_any_wording_at_any_time_gives_ordered_periods(words, now):
    assert all(period.start <= period.end for period in read_periods(" ".join(words), now)[0])
