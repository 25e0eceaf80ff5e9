"""What holds for every format."""

import json
import sqlite3
import tracemalloc
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.transcripts import HARNESSES, read_transcript
from signet_sync.transcripts.databases import open_database
from tests.support.fuzzing import mutate
from tests.transcripts.samples import (
    DATABASE_SAMPLES,
    FIXTURES,
    LINE_SAMPLES,
    SAMPLES,
    Follower,
    append,
    execute,
    said,
    sample_of,
)

every_sample = pytest.mark.parametrize("sample", SAMPLES, ids=str)
line_samples = pytest.mark.parametrize("sample", LINE_SAMPLES, ids=str)
database_samples = pytest.mark.parametrize("sample", DATABASE_SAMPLES, ids=str)


def assert_storable(turns):
    for turn in turns:
        assert turn.text.encode() and turn.locator.encode() and turn.key


def test_every_harness_has_a_sample():
    assert {sample.harness for sample in SAMPLES} == {*HARNESSES, "import"}
    assert len(HARNESSES) == 13


@every_sample
@pytest.mark.parametrize("named", [True, False], ids=["named", "detected"])
def test_a_sample_reads_to_exactly_the_expected_turns(sample, named, tmp_path):
    follower = Follower(sample.copy_to(tmp_path), sample.harness if named else None)
    turns = follower.read()
    assert [line[:60] for line in said(turns)] == sample.said
    assert (turns[0].session_key, turns[0].cwd) == (sample.session_key, sample.cwd)
    assert {turn.harness for turn in turns} == {sample.harness}
    assert all(turn.time.year == 2026 and turn.locator for turn in turns)
    assert len({turn.key for turn in turns}) == len(turns)
    assert follower.problems == []


@every_sample
def test_a_second_read_gives_nothing_and_the_cursor_holds_no_text(sample, tmp_path):
    follower = Follower(sample.copy_to(tmp_path))
    turns = follower.read()
    assert turns and follower.read() == []
    assert not any(turn.text in json.dumps(follower.cursor) for turn in turns)


@line_samples
@settings(max_examples=15)
@given(data=st.data())
def test_each_turn_comes_once_wherever_the_writer_pauses(sample, tmp_path_factory, data):
    path = sample.copy_to(tmp_path_factory.mktemp("growing"))
    whole, expected = path.read_bytes(), Follower(path).read()
    line_ends = [index for index, byte in enumerate(whole) if byte == ord("\n")]
    pauses = data.draw(st.sets(st.integers(0, len(whole)) | st.sampled_from(line_ends)))
    follower, turns = Follower(path, sample.harness), []
    for pause in [*sorted(pauses), len(whole)]:
        path.write_bytes(whole[:pause])
        turns += follower.read()
    assert turns == expected


@line_samples
def test_each_turn_comes_once_when_read_after_every_line(sample, tmp_path):
    path = sample.copy_to(tmp_path)
    lines, expected = path.read_bytes().splitlines(keepends=True), Follower(path).read()
    follower, turns = Follower(path, sample.harness), []
    for count in range(len(lines) + 1):
        path.write_bytes(b"".join(lines[:count]))
        turns += follower.read()
    assert (turns, follower.problems) == (expected, [])


@line_samples
def test_a_rewritten_file_is_read_again_and_its_turns_keep_their_keys(sample, tmp_path):
    path = sample.copy_to(tmp_path)
    follower = Follower(path)
    before = follower.read()
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert follower.read() == before


@line_samples
def test_unknown_and_broken_lines_cost_no_other_turn(sample, tmp_path):
    path = sample.copy_to(tmp_path)
    first, *rest = path.read_text().splitlines(keepends=True)
    mention = '{"type":"user","kind":"tool.call","payload":"message","a":'
    deep = [mention + "[" * depth + "]" * depth + "}\n" for depth in (100, 100_000)]
    path.write_text("".join([first, mention + "\n", *deep, '{"type":"from-the-future"}\n', *rest]))
    follower = Follower(path, sample.harness)
    assert follower.said() == sample.said
    assert follower.problems[0].startswith("line 2 was skipped: it is not valid JSON")
    assert all("limit of 100 levels" in problem for problem in follower.problems[1:3])


@line_samples
@settings(max_examples=40)
@given(data=st.data())
def test_no_field_of_any_shape_breaks_a_line_reader(sample, tmp_path_factory, data):
    path = sample.copy_to(tmp_path_factory.mktemp("mutated"))
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    path.write_text("")
    follower = Follower(append(path, *(mutate(row, data) for row in rows)), sample.harness)
    with suppress(SyncError):
        assert_storable(follower.read())
        assert follower.read() == []


@database_samples
@settings(max_examples=25)
@given(data=st.data())
def test_no_json_of_any_shape_breaks_a_database_reader(sample, tmp_path_factory, data):
    def mutated(text):
        return json.dumps(mutate(json.loads(text), data))[: data.draw(st.sampled_from([None, 9]))]

    path = sample.copy_to(tmp_path_factory.mktemp("mutated"))
    table, column = data.draw(st.sampled_from(JSON_COLUMNS[sample.harness]))
    with closing(sqlite3.connect(path)) as database, database:
        query = f"SELECT rowid, {column} FROM {table} WHERE {column} IS NOT NULL"
        for rowid, text in database.execute(query).fetchall():
            update = f"UPDATE {table} SET {column} = ? WHERE rowid = ?"
            database.execute(update, (mutated(text), rowid))
    follower = Follower(path)
    assert_storable(follower.read())
    assert follower.read() == []


JSON_COLUMNS = {
    "hermes": [("messages", "tool_calls")],
    "openclaw": [("transcript_events", "event_json")],
    "opencode": [("message", "data"), ("part", "data")],
    "forgecode": [("conversations", "context")],
}


@given(content=st.binary(), harness=st.sampled_from([None, *HARNESSES]))
def test_any_bytes_give_no_turn_and_at_worst_a_one_line_error(tmp_path_factory, content, harness):
    path = tmp_path_factory.mktemp("noise") / "noise.json"
    for opening in (b"", b"{", b"SQLite format 3\0"):
        path.write_bytes(opening + content)
        try:
            assert Follower(path, harness).read() == []
        except SyncError as error:
            assert "noise.json" in str(error) and "\n" not in str(error)


@database_samples
def test_a_database_is_left_as_it_was(sample, tmp_path):
    path = sample.copy_to(tmp_path / "odd ?#% name")
    before = path.read_bytes()
    assert Follower(path).read()
    assert path.read_bytes() == before


def test_a_reader_can_neither_write_nor_see_a_table_of_credentials(tmp_path):
    path = sample_of("opencode").copy_to(tmp_path)
    execute(path, "CREATE TABLE credential (token TEXT)")
    with open_database(path, ["message"]) as database:
        assert database.rows("SELECT id FROM message")
        for statement in ("SELECT token FROM credential", "DELETE FROM message"):
            with pytest.raises(sqlite3.DatabaseError):
                database.rows(statement)


def test_a_line_over_64_mb_is_reported_and_its_neighbours_are_read(tmp_path):
    sample = sample_of("claude-code")
    path = sample.copy_to(tmp_path)
    first, rest = path.read_bytes().split(b"\n", 1)
    path.write_bytes(b"\n".join([first, b'{"type":"user","a":"' + b"x" * 2**26 + b'"}', rest]))
    follower = Follower(path, "claude-code")
    assert follower.said() == sample.said
    assert follower.problems == ["line 2 was skipped: it is over the limit of 64 MB"]


def test_a_long_file_streams_in_bounded_memory_and_resumes_at_any_batch(tmp_path):
    message = {"content": "word " * 2000}
    rows = ({"type": "user", "uuid": str(n), "message": message} for n in range(3000))
    path = append(tmp_path / "long.jsonl", *rows)
    tracemalloc.start()
    batches = [(len(batch.turns), batch.cursor) for batch in read_transcript(path, "claude-code")]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 2
    count, cursor = batches[0]
    resumed = [t.locator for b in read_transcript(path, "claude-code", cursor) for t in b.turns]
    assert resumed == [str(n) for n in range(count, 3000)]


RELEASED_KEYS = json.loads((FIXTURES / "released" / "keys.json").read_text())


@pytest.mark.parametrize("name", RELEASED_KEYS)
def test_turns_keep_the_keys_that_the_first_release_stored(name, tmp_path):
    [sample], released = [each for each in SAMPLES if str(each) == name], RELEASED_KEYS[name]
    assert [turn.key[:8] for turn in Follower(sample.copy_to(tmp_path)).read()] == released.split()
