"""Importing from the original TypeScript Signet."""

import json
import sqlite3

import pytest


def database(path, tables):
    path.parent.mkdir(parents=True)
    connection = sqlite3.connect(path)
    connection.execute("PRAGMA journal_mode = WAL")
    for name, rows in tables.items():
        columns = list(dict.fromkeys(column for row in rows for column in row))
        connection.execute(f"CREATE TABLE {name} ({', '.join(columns)})")
        values = [[row.get(column) for column in columns] for row in rows]
        connection.executemany(
            f"INSERT INTO {name} VALUES ({','.join('?' * len(columns))})", values
        )
    connection.commit()
    return connection


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_dates_pins_agents_and_lifecycle_are_kept_and_no_file_changes(signet, agent, home):
    memories = [
        {"id": "1", "content": "Uses Make", "superseded_by": "2", "project": str(signet.project)},
        {
            "id": "2",
            "content": "Uses Bazel",
            "created_at": "2025-03-01 09:00:00",
            "pinned": 1,
            "tags": "Build,ci",
            "project": str(signet.project),
        },
        {"id": "3", "content": "Uses Ant", "is_deleted": 1},
        {"id": "4", "content": "Uses secrets", "agent_id": "scout", "visibility": "private"},
        {"id": "5", "content": ""},
    ]
    agents = [{"id": "scout", "read_policy": "group", "policy_group": "team"}]
    # Left open, as by a running daemon, so that its rows are still in the write-ahead log.
    daemon = database(home / "old" / "data" / "signet.db", {"memories": memories, "agents": agents})
    (home / "old" / "workspace-layout.json").write_text(json.dumps({"version": 2}))
    before = files_in(home / "old")

    result = signet.json("import", "signet", home / "old")

    assert files_in(home / "old") == before
    daemon.close()
    assert (result["imported"], [each["place"] for each in result["rejections"]]) == (
        4,
        ["memory 5"],
    )
    [hit] = agent.call("memory_search", query="uses")["hits"]
    assert (hit["content"], hit["time"]) == ("Uses Bazel", "2025-03-01T09:00:00Z")
    assert (hit["pinned"], hit["tags"], hit["project"]) == (True, ["build", "ci"], "app")
    assert len(signet.client("scout").search("secrets")) == 1
    assert signet.json("agent", "list")["agents"][1]["group"] == "team"
    assert signet.json("import", "signet", home / "old")["duplicate"] == 4


@pytest.mark.parametrize("place", ["memory/memories.db", "data/signet.db"])
def test_the_oldest_columns_are_enough_in_either_layout(signet, agent, home, place):
    database(home / "old" / place, {"memories": [{"id": "1", "content": "Early"}]}).close()

    assert signet.json("import", "signet", home / "old")["imported"] == 1
    assert len(agent.search("early")) == 1
    assert "Check the folder" in signet.refusal("import", "signet", home)


def test_chunks_and_model_output_are_documents_even_if_once_imported_as_memories(
    signet, agent, home
):
    chunk = {"id": "1", "content": "We use Yarn for packages."}
    database(home / "before" / "data" / "signet.db", {"memories": [chunk]}).close()
    signet.json("import", "signet", home / "before")  # With no mark, as the first release read it.
    memories = [
        chunk | {"type": "document_chunk", "source_type": "document"},
        {"id": "2", "content": "We use Jest for tests.", "memory_kind": "derived", "pinned": 1},
        {"id": "3", "content": "We use Deno for scripts.", "source_type": "extract"},
        {"id": "4", "content": "We use Vite for builds.", "source_type": "manual"},
    ]
    database(home / "old" / "data" / "signet.db", {"memories": memories}).close()

    assert signet.json("import", "signet", home / "old")["imported"] == 4

    hits = agent.call("memory_search", query="Yarn Jest Deno Vite")["hits"]
    assert sorted((hit["content"].split()[2], hit["kind"]) for hit in hits) == [
        ("Deno", "document"),
        ("Jest", "document"),
        ("Vite", "memory"),
        ("Yarn", "document"),
    ]
    signet.json("dream")
    event = json.dumps({"session_id": "s", "cwd": str(signet.project), "source": "startup"})
    start = signet.run("hook", "session-start", "--harness", "claude-code", stdin=event).stdout
    assert [name for name in ("Yarn", "Jest", "Deno", "Vite") if name in start] == ["Vite"]
