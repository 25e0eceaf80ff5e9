import json
from datetime import UTC, datetime

import pytest

from signet_sync.errors import SyncError
from tests.transcripts.samples import Follower, append, sample_of

HELLO = {"role": "user", "content": "Hello"}


def session(*messages, **fields):
    return {"session_key": "s", "messages": list(messages)} | fields


def test_optional_fields_are_carried_and_a_message_takes_its_sessions_time(tmp_path):
    row = session(
        HELLO | {"id": 7, "name": "Sam"},
        {"role": "Assistant", "content": [{"type": "text", "text": "Hi"}], "timestamp": 1e9},
        harness="notes",
        project="app",
        timestamp="2026-03-01 10:00+01:00",
    )
    first, second = Follower(append(tmp_path / "a.jsonl", row)).read()
    assert (first.locator, first.speaker, first.harness, first.project) == (
        "7",
        "Sam",
        "notes",
        "app",
    )
    assert first.time == datetime(2026, 3, 1, 9, tzinfo=UTC)
    assert (second.locator, second.text, second.time.year) == ("#2", "Hi", 2001)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ([1], "it is not a JSON object"),
        ({"messages": [HELLO]}, 'it has no "session_key"'),
        ({"session_key": "s"}, '"messages" must be a list'),
        (session(HELLO, "Hi"), "in message 2, there must be an object"),
        (session({"role": "Sam", "content": "Hi"}), 'in message 1, "role" must be'),
        (session({"role": "user"}), 'in message 1, "content" must be given'),
        (session(HELLO, timestamp="01/02/2026"), '"timestamp" must be ISO 8601'),
        (session(HELLO, project=["a"]), '"project" must be text'),
    ],
)
def test_a_mistake_names_its_line_and_costs_only_that_line(tmp_path, row, cause):
    follower = Follower(append(tmp_path / "a.jsonl", session(HELLO), row, session(HELLO)))
    assert len(follower.read()) == 2
    [problem] = follower.problems
    assert problem.startswith(f"line 2 was skipped: {cause}")


def test_a_last_line_that_is_cut_short_is_reported(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text(f"{json.dumps(session(HELLO))}\n{json.dumps(session(HELLO))[:-9]}")
    follower = Follower(path)
    assert len(follower.read()) == 1
    assert follower.problems[0].startswith("line 2 was skipped: it is not valid JSON")


def test_sessions_that_share_a_key_differ_but_a_session_that_grew_does_not(tmp_path):
    bye = {"role": "assistant", "content": "Bye"}
    rows = session(HELLO), session(HELLO, bye), session(HELLO | {"content": "Other"}, bye)
    keys = [turn.key for turn in Follower(append(tmp_path / "a.jsonl", *rows)).read()]
    assert keys[0] == keys[1] and len(set(keys)) == 4


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps(session(HELLO)).encode("utf-16"), "is in UTF-16"),
        (json.dumps([HELLO]).encode(), "object on each line"),
        (json.dumps(HELLO, indent=2).encode(), "object on each line"),
    ],
)
def test_a_file_in_another_shape_is_refused_with_the_fix(tmp_path, content, cause):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(SyncError, match=cause):
        Follower(tmp_path / "a.json").read()


def test_a_missing_file_and_an_unknown_harness_are_named(tmp_path):
    with pytest.raises(SyncError, match=r"gone\.jsonl: No such file"):
        Follower(tmp_path / "gone.jsonl").read()
    with pytest.raises(SyncError, match=r"No harness is called 'vim'.*codex"):
        Follower(sample_of("pi").copy_to(tmp_path), "vim").read()
