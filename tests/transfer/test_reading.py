"""A file as people really save it reads the same as a clean one, or says what is ambiguous."""

import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from signet_sync.dates import parse_date
from signet_sync.errors import SyncError
from signet_sync.imports.memories import read_memories
from signet_sync.imports.rows import Rejection

CLEAN = """content,tags,date,importance
"Café opens, at nine",food,2026-03-04,0.5
Tea,drink,2026-03-25,1
"""
EUROPEAN = """sep=;
content;tags;date;importance
Café opens, at nine;food;4.3.2026;0,5
Tea;drink;25.3.2026;100%"""
EXPECTED = [
    {
        "content": "Café opens, at nine",
        "tags": ["food"],
        "occurred_at": "2026-03-04",
        "importance": 0.5,
    },
    {"content": "Tea", "tags": ["drink"], "occurred_at": "2026-03-25", "importance": 1},
]


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    rows = read_memories(tmp_path / name, **options)
    return [(r.place, r.cause) if isinstance(r, Rejection) else dict(r.fields) for r in rows]


def dated(first, second):
    return CLEAN.replace("2026-03-04", first).replace("2026-03-25", second)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        EUROPEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("0.5", "０．５"),
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        "Memory\nExported today\n\n" + CLEAN,
        CLEAN.replace("content,tags,date", " Text ,TAGS,Created At"),
        dated("04/03/2026", "25/03/2026"),
        dated("3/4/26", "3/25/26"),
        dated("4 March 2026", '"Mar 25, 2026"'),
        dated("46085", "1774396800"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, "memories.csv", content) == EXPECTED


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(EXPECTED, indent=2),
        json.dumps({"memories": EXPECTED}),
        "\n\n".join(map(json.dumps, EXPECTED)),
        "\n".join(json.dumps(each, indent=2) for each in EXPECTED),
    ],
)
def test_json_reads_the_same_in_any_wrapping(tmp_path, content):
    assert read(tmp_path, "memories.json", content) == EXPECTED


def test_an_ambiguous_date_stops_the_import_until_its_order_is_given(tmp_path):
    content = dated("04/03/2026", "05/03/2026")

    with pytest.raises(SyncError, match=r"line 2: '04/03/2026' could be .* --day-first"):
        read(tmp_path, "m.csv", content)
    assert read(tmp_path, "m.csv", content, day_first=True)[0] == EXPECTED[0]


def test_a_bad_row_is_rejected_with_its_line_and_the_rest_are_read(tmp_path):
    rows = read(tmp_path, "m.csv", "content,date\nGood,\nBad,March\n,2026-01-01\nToo,many,cells\n")
    assert rows[0] == {"content": "Good"}
    assert [place for place, _ in rows[1:]] == ["line 3", "line 4", "line 5"]

    rows = read(tmp_path, "m.jsonl", '{"content": "Good"}\n{"content": \n7\n' + "[" * 5000)
    assert rows[0] == {"content": "Good"}
    assert [place for place, _ in rows[1:]] == ["line 2", "line 3", "line 4"]


def test_markdown_gives_its_items_with_their_headings(tmp_path):
    text = (
        "# Rules\n- Use tabs\n  - even in YAML\n* [x] Be brief\n\n"
        "<!-- signet:begin abc -->\n- From memory\n<!-- signet:end -->\n"
        "## Build\nRun this:\n```\n- make\n```\n"
    )
    assert read(tmp_path, "CLAUDE.md", text) == [
        {"content": "Use tabs\n  - even in YAML", "hints": ["Rules"]},
        {"content": "Be brief", "hints": ["Rules"]},
        {"content": "Run this:\n```\n- make\n```", "hints": ["Build"]},
    ]


def test_a_claude_code_memory_folder_gives_its_files_and_not_their_index(tmp_path):
    (tmp_path / "MEMORY.md").write_text("- [Role](role.md) — who they are\n- Likes tea\n")
    (tmp_path / "role.md").write_text("---\ndescription: who they are\ntype: user\n---\nA pilot.\n")

    assert [row.fields for row in read_memories(tmp_path)] == [
        {"content": "Likes tea", "hints": []},
        {"content": "A pilot.", "type": "user", "hints": ["who they are"], "tags": []},
    ]


def test_the_reference_memory_server_gives_observations_and_relations(tmp_path):
    graph = [
        {"type": "entity", "name": "api", "entityType": "service", "observations": ["Uses Go"]},
        {"type": "relation", "from": "api", "to": "db", "relationType": "depends_on"},
    ]
    assert read(tmp_path, "memory.json", "\n".join(map(json.dumps, graph))) == [
        {"content": "api: Uses Go", "tags": ["service"]},
        {"content": "api depends on db"},
    ]


PIECES = [*'",;\n{}[]:-1\0é ', "content", "date", "---"]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=150)
@given(
    st.lists(st.sampled_from(PIECES)).map("".join) | st.binary(),
    st.sampled_from(["csv", "json", "md", "txt"]),
)
def test_any_file_gives_rows_or_a_clear_error(tmp_path, content, suffix):
    try:
        assert read(tmp_path, f"m.{suffix}", content)
    except SyncError as error:
        assert "Nothing was imported" in str(error)


@given(st.text("0123456789/-.:T Z+Marchpm", max_size=30))
def test_any_date_is_read_to_a_real_moment_or_refused(text):
    with suppress(SyncError):
        assert parse_date(text).utcoffset().total_seconds() == 0
