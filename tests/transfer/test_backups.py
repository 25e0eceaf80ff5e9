import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import duckdb
import pytest

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.backup import back_up_daily
from signet_mcp.workspace import Workspace
from signet_store.store import Store

WORDING = "The old vendor contact was Quillfeather Logistics in Antwerp"


def test_a_backup_taken_during_writes_is_consistent(signet, agent, home):
    agent.store("First")
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(lambda: [agent.store(f"Note {number}") for number in range(60)])
        paths = [agent.call("backup")["path"] for _ in range(4)]
        writing.result()

    for path in paths:
        with duckdb.connect(path, read_only=True) as backup:
            tables = ("evidence", "passages", "history")
            counts = {
                backup.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in tables
            }
        assert len(counts) == 1 and counts != {0}
    agent.store("Later than any backup")
    assert "exists already" in signet.refusal("backup", "--output", paths[0])


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_restore_keeps_what_it_replaces_and_brings_back_nothing_forgotten(
    signet, agent, is_damaged
):
    kept, gone = agent.store("A vendor that stays"), agent.store(WORDING)
    backup = signet.json("backup")["path"]
    agent.call("memory_forget", ids=[gone], reason="r")
    later = agent.store("A later vendor")
    if is_damaged:
        signet.stop()
        signet.workspace.database.write_bytes(b"damaged")

    result = signet.json("restore", backup)

    assert agent.search("vendor") == agent.listed() == [kept]
    with pytest.raises(SignetError, match="forgotten"):
        agent.store(WORDING)
    if is_damaged:
        assert Path(result["kept"]).read_bytes() == b"damaged"
    else:
        signet.json("restore", result["kept"])
        assert agent.listed() == [later, kept]


def test_restoring_an_outside_backup_erases_again_what_was_erased(signet, agent, home):
    kept, gone = agent.store("Stays in Rotterdam"), agent.store(WORDING)
    signet.json("backup", "--output", outside := home / "outside.duckdb")
    signet.json("forget", gone, "--erase")

    signet.json("restore", outside)

    assert agent.listed() == [kept]
    signet.stop()
    held = b"".join(p.read_bytes() for p in signet.workspace.root.rglob("*") if p.is_file())
    assert b"Quillfeather" in outside.read_bytes()
    assert b"Quillfeather" not in held and b"Rotterdam" in held


def test_a_damaged_backup_is_refused_and_changes_nothing(signet, agent, home):
    saved = agent.store("Precious")
    backup = Path(signet.json("backup")["path"])
    data = bytearray(backup.read_bytes())
    data[data.index(b"Precious")] ^= 1
    (home / "flipped.duckdb").write_bytes(data)
    (home / "text.duckdb").write_text("hello")

    for name in ("flipped.duckdb", "text.duckdb"):
        assert "is damaged" in signet.refusal("restore", home / name)
    assert "--yes" in signet.refusal("restore")
    assert agent.listed() == [saved]
    assert signet.json("restore", "--list")["backups"] == [str(backup)]


def test_three_daily_backups_are_kept_and_no_other_is_deleted(signet, agent):
    agent.store("Something")
    manual = Path(signet.json("backup")["path"])
    signet.stop()
    workspace = Workspace(signet.workspace.root)
    store = Store(workspace.database, workspace.backups)
    settled = SimpleNamespace(uptime=lambda: 1000)
    runtime = SimpleNamespace(workspace=workspace, store=store, activity=settled)

    counts = []
    for _ in range(5):
        back_up_daily(runtime)
        back_up_daily(runtime)
        daily = list(workspace.backups.glob("daily-*"))
        counts.append(len(daily))
        for path in daily:
            os.utime(path, (0, 0))
    store.close()
    assert counts == [1, 2, 3, 3, 3] and manual.exists()


@pytest.mark.parametrize("is_damaged", [False, True])
def test_a_restore_keeps_exclusions_removed_sources_and_isolation(signet, agent, home, is_damaged):
    person, scout = signet.client(person=True), signet.client("scout")
    for name in ("diary", "manual", "client"):
        (home / name).mkdir()
        (home / name / "a.md").write_text(f"A heron in the {name}")
    for name in ("diary", "manual"):
        person.call("source_add", path=str(home / name))
        person.call("source_sync", source=str(home / name))
    saved = agent.store("The default agent's plan")
    person.call("agent_set", name="scout", read_policy="shared")
    assert scout.listed() == [saved]
    backup = agent.call("backup")["path"]
    person.call("project_exclude", project=str(home / "client"))
    person.call("source_remove", source=str(home / "diary"))
    person.call("agent_set", name="scout", read_policy="isolated")
    if is_damaged:
        signet.stop()
        signet.workspace.database.write_bytes(b"damaged")

    said = signet.run("restore", backup).stdout

    assert "client stays excluded" in said and "diary stays removed" in said
    assert "scout keeps the read policy isolated" in said
    assert (scout.listed(), agent.listed()) == ([], [saved])
    hits = agent.call("memory_search", query="heron")["hits"]
    assert [hit["content"] for hit in hits] == ["A heron in the manual"]
    projects = person.call("project_list")["projects"]
    assert [each["name"] for each in projects if each["excluded"]] == ["client"]
    assert signet.json("restore", backup)["counts"]["memory"] == 1


def test_a_repeated_backup_succeeds_but_overwrites_nothing(signet, agent, home):
    agent.store("First")
    path = str(home / "copy.duckdb")
    first = agent.call("backup", output=path, token="mine")

    assert signet.json("backup", "--output", path) == first
    agent.store("Second")
    assert agent.call("backup", output=path, token="mine") == first
    (home / "notes.txt").write_text("Mine")
    for taken in (path, home / "notes.txt", signet.workspace.database):
        with pytest.raises(SignetError, match="exists already"):
            agent.call("backup", output=str(taken))


def test_a_named_agent_can_neither_back_up_nor_restore(signet, agent, home):
    agent.store("Private", private=True)
    backup = agent.call("backup")["path"]

    assert "Only a person" in signet.refusal(
        "backup", "--output", home / "b.duckdb", "--agent", "scout"
    )
    assert "scout" in signet.refusal("restore", backup, "--agent", "scout")
    assert not (home / "b.duckdb").exists()


def test_a_small_forget_only_appends_to_the_record_of_what_was_forgotten(signet, agent):
    path, contents = signet.workspace.memory / "forgotten.jsonl", []
    for text in (WORDING, "Lunch is at noon"):
        agent.call("memory_forget", ids=[agent.store(text)], reason="r")
        signet.stop()
        contents.append((path.stat().st_ino, path.read_text().splitlines()))

    (inode, before), (same_inode, after) = contents
    assert (same_inode, after[: len(before)], len(after)) == (inode, before, len(before) + 2)
