"""A workspace that cannot be used gives a clear error, and is left exactly as it was."""

import os
import signal

import duckdb
import pytest

from signet_store import schema
from signet_store.errors import StoreError


def corrupt(path):
    path.write_bytes(b"not a database " * 2000)


def truncate(path):
    path.write_bytes(b"")


def make_newer(path):
    with duckdb.connect(str(path)) as database:
        database.execute("INSERT INTO migrations VALUES ('999_from_the_future', now())")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (corrupt, "cannot be opened"),
        (truncate, "cannot be opened"),
        (make_newer, "newer Signet"),
        (lambda path: path.chmod(0o400), "read-only"),
    ],
)
def test_an_unusable_store_is_refused_unchanged_and_works_once_mended(signet, agent, damage, cause):
    saved, path = agent.store("Precious"), signet.workspace.database
    signet.stop()
    good = path.read_bytes()
    damage(path)
    damaged = path.read_bytes()

    assert cause in signet.refusal("recall", "precious")
    assert cause in signet.serve().refusal("memory_store", content="More")
    assert path.read_bytes() == damaged

    path.chmod(0o600)
    path.write_bytes(good)
    assert agent.search("precious") == [saved]


def test_a_store_that_vanished_from_beside_its_log_is_not_replaced(signet, agent):
    agent.store("Precious")
    os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)
    signet.workspace.database.unlink()

    assert "is missing" in signet.refusal("list")
    assert not signet.workspace.database.exists()


@pytest.mark.parametrize("is_running", [False, True])
def test_broken_settings_name_the_fault_and_tools_are_still_listed(signet, agent, is_running):
    saved, path = agent.store("Precious"), signet.workspace.settings_file
    good = path.read_text()
    if not is_running:
        signet.stop()

    for text, cause in [("[server\ntools =", "line 1"), ("frozn = true", "frozn: no such setting")]:
        path.write_text(text)
        assert cause in signet.refusal("list")
    path.write_text("[server\ntools =")
    assert "line 1" in signet.refusal("config", "set", "frozen", "true")
    assert "memory_search" in signet.serve().tools()

    path.write_bytes(good.replace("\n", "\r\n").encode("utf-16"))
    assert agent.listed() == [saved]


def test_a_workspace_that_is_a_file_is_refused(signet, home):
    (home / "file").write_text("mine")

    assert "cannot be used" in signet.refusal("list", "--workspace", home / "file")
    assert (home / "file").read_text() == "mine"


def test_a_migration_backs_up_first_and_a_failed_one_leaves_no_trace(tmp_path, monkeypatch):
    monkeypatch.setattr(schema, "MIGRATIONS", tmp_path)
    path, backups = tmp_path / "store.duckdb", tmp_path / "backups"
    (tmp_path / "001_first.sql").write_text("CREATE TABLE notes AS SELECT 'kept' AS text")
    schema.open_database(path, backups).close()

    (tmp_path / "002_second.sql").write_text("CREATE TABLE more (n INTEGER); SELECT * FROM missing")
    with pytest.raises(StoreError):
        schema.open_database(path, backups)
    (tmp_path / "002_second.sql").write_text("CREATE TABLE more (n INTEGER)")
    schema.open_database(path, backups).close()

    for copy, tables in [(path, 3), (backups / "before-002_second.duckdb", 2)]:
        with duckdb.connect(str(copy)) as database:
            assert database.execute("SELECT text FROM notes").fetchall() == [("kept",)]
            assert len(database.execute("SHOW TABLES").fetchall()) == tables
            tags = database.execute("SELECT tags FROM duckdb_databases() WHERE path IS NOT NULL")
            assert tags.fetchone()[0]["storage_version"].startswith("v1.4.0")
