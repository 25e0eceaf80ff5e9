"""Exports of chat services, JSON arrays, compressed files and older layouts."""

import gzip
import json
import sqlite3
import zipfile
from contextlib import closing, suppress
from copy import deepcopy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from signet_sync.errors import SyncError
from signet_sync.transcripts import read_transcript
from signet_sync.transcripts.streams import zstd
from tests.support.fuzzing import damaged, mutate
from tests.transcripts.samples import Follower, said, sample_of


def node(parent, role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": list(parts)}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content} | fields}


CHATGPT = {
    "conversation_id": "c1",
    "create_time": 1780000000.5,
    "current_node": "f",
    "mapping": {
        "f": node("e", "assistant", "Noted\ue200cite\ue202turn0search1\ue201."),
        "root": {"parent": None, "message": None},
        "a": node(
            "root", "user", "About me", metadata={"is_visually_hidden_from_conversation": True}
        ),
        "edited": node("a", "user", "We run in Paris"),
        "b": node(
            "a", "user", {"asset_pointer": "file://x"}, "We run in Köln", kind="multimodal_text"
        ),
        "c": node("b", "assistant", "Thinking", kind="thoughts"),
        "d": node("c", "assistant", "search(Köln)", recipient="web"),
        "e": node("d", "tool", "A web page"),
    },
}
CLAUDE = {
    "uuid": "c1",
    "created_at": "2026-06-01T10:00:00Z",
    "chat_messages": [
        {
            "uuid": "a",
            "sender": "human",
            "text": "We run in Köln",
            "attachments": [{"extracted_content": "x"}],
        },
        {
            "uuid": "b",
            "sender": "assistant",
            "text": "Thinking Noted.",
            "content": [
                {"type": "thinking", "thinking": "Thinking"},
                {"type": "text", "text": "Noted."},
            ],
        },
    ],
}
NEUTRAL = {
    "session_key": "c1",
    "timestamp": "2026-06-01",
    "messages": [
        {"role": "user", "content": "We run in Köln"},
        {"role": "ai", "content": "Noted."},
    ],
}
SAID = ["person: We run in Köln", "assistant: Noted."]


def zipped(path, **members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(f"export/{name}.json", json.dumps(value))
    return path


@pytest.mark.parametrize(
    ("row", "harness"), [(CHATGPT, "chatgpt"), (CLAUDE, "claude.ai"), (NEUTRAL, "import")]
)
@pytest.mark.parametrize("form", ["array", "indented", "object", "lines", "zip"])
def test_an_export_gives_what_the_person_saw(tmp_path, row, harness, form):
    path = tmp_path / "conversations.json"
    value = row if form in ("object", "lines") else [row]
    indent = 2 if form in ("indented", "object") else None
    path.write_text(
        json.dumps(value, indent=indent, ensure_ascii=False), "utf-8-sig", newline="\r\n"
    )
    follower = Follower(
        zipped(tmp_path / "a.zip", user={}, conversations=value) if form == "zip" else path
    )
    turns = follower.read()
    assert [f"{'person' if t.typed else t.role}: {t.text}" for t in turns] == SAID
    assert {(t.harness, t.session_key, t.time.year) for t in turns} == {(harness, "c1", 2026)}
    assert follower.problems == follower.read() == []


def test_a_message_of_an_unknown_sender_is_reported_and_not_dropped(tmp_path):
    odd = CLAUDE | {"chat_messages": [{"sender": "Sam", "text": "Hello"}]}
    (tmp_path / "a.json").write_text(json.dumps([odd, CLAUDE]))
    follower = Follower(tmp_path / "a.json")
    assert follower.said() == SAID
    assert follower.problems[0].startswith(
        'session 1 was skipped: a message has an unknown "sender"'
    )


def test_an_array_resumes_at_any_batch_and_across_the_parts_of_an_archive(tmp_path):
    messages = [{"role": "user", "content": "Grüße " * 20}] * 700
    rows = [{"session_key": str(n), "messages": messages} for n in range(14)]
    (tmp_path / "a.json").write_text(json.dumps(rows, ensure_ascii=False))
    parts = {"conversations-000": rows[:7], "conversations-001": rows[7:]}
    for path in (tmp_path / "a.json", zipped(tmp_path / "a.zip", **parts)):
        keys, cursor, more = [], None, True
        while more:
            batch = next(read_transcript(path, None, cursor))
            keys, cursor, more = (
                keys + [t.session_key for t in batch.turns],
                batch.cursor,
                batch.more,
            )
        assert keys == [str(n) for n in range(14) for _ in messages]


def test_a_fault_in_an_array_is_named_and_costs_no_earlier_session(tmp_path):
    latin = json.dumps(NEUTRAL, ensure_ascii=False).encode("latin-1")
    good = json.dumps(NEUTRAL).encode()
    (tmp_path / "a.json").write_bytes(b"[" + b",".join([good, b"7", latin, good, good[:-9]]))
    follower = Follower(tmp_path / "a.json")
    assert follower.said() == SAID * 2
    assert [problem[:38] for problem in follower.problems] == [
        "session 2 was skipped: it is not a JSO",
        "session 3 was skipped: it is not UTF-8",
        "session 5 and those after it were skip",
    ]


@pytest.mark.parametrize(("suffix", "compress"), [(".zst", zstd.compress), (".gz", gzip.compress)])
def test_a_compressed_rollout_reads_as_the_plain_one(tmp_path, suffix, compress):
    plain = sample_of("codex").copy_to(tmp_path)
    packed = tmp_path / f"rollout.jsonl{suffix}"
    packed.write_bytes(compress(plain.read_bytes()))
    follower = Follower(packed)
    assert follower.read() == Follower(plain).read() != follower.read()
    packed.write_bytes(packed.read_bytes()[:-200])
    with pytest.raises(SyncError, match="Cannot read"):
        Follower(packed).read()


def test_opencodes_json_storage_gives_the_keys_of_its_database(tmp_path):
    database, storage = sample_of("opencode").copy_to(tmp_path), tmp_path / "storage"
    queries = [
        (
            "SELECT 'session/p/' || id, json_object('parentID', parent_id, 'directory', "
            "directory) FROM session"
        ),
        "SELECT 'message/' || session_id || '/' || id, data FROM message",
        "SELECT 'part/' || message_id || '/' || id, data FROM part",
    ]
    with closing(sqlite3.connect(database)) as connection:
        for name, data in (row for query in queries for row in connection.execute(query)):
            (storage / name).parent.mkdir(parents=True, exist_ok=True)
            (storage / f"{name}.json").write_text(data)
    stored = [turn for path in storage.glob("session/*/*") for turn in Follower(path).read()]
    assert set(stored) == set(Follower(database).read()) != set()


@settings(max_examples=150)
@given(st.sampled_from([CHATGPT, CLAUDE, NEUTRAL]), st.data())
def test_a_conversation_of_any_shape_costs_no_other(tmp_path_factory, row, data):
    path = tmp_path_factory.mktemp("mutated") / "conversations.json"
    path.write_text(json.dumps([NEUTRAL, mutate(deepcopy(row), data), NEUTRAL]))

    turns = Follower(path).read()

    assert all(turn.text.encode() and turn.locator.encode() for turn in turns)
    assert said(turns[:2]) == said(turns[-2:]) == SAID and len(turns) >= 4


@settings(max_examples=300)
@given(st.sampled_from(["a.zip", "a.jsonl.gz", "a.jsonl.zst"]), st.data())
def test_any_damage_to_an_archive_gives_turns_or_a_clear_error(tmp_path_factory, name, data):
    path, line = tmp_path_factory.mktemp("damaged") / name, json.dumps(NEUTRAL).encode() + b"\n"
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr(
                zipfile.ZipInfo("é/conversations.json"), b"[%s]" % line, zipfile.ZIP_DEFLATED
            )
    else:
        path.write_bytes(gzip.compress(line, mtime=0) if ".gz" in name else zstd.compress(line))
    assert Follower(path).said() == SAID
    path.write_bytes(damaged(path.read_bytes(), data))

    with suppress(SyncError):
        assert all(turn.text.encode() for turn in Follower(path).read())
