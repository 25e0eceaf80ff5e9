import os
import shutil
from contextlib import closing

import pytest

from signet_store.backups import copy_up_to_damage
from signet_store.database import Database
from signet_store.wal import HEADER, DamagedLog, ends_of_commits, log_of, require_whole_log

COMMITS = 3


@pytest.fixture
def killed(tmp_path):
    """A database as a kill leaves it, with its last commits in its log alone."""
    live, path = tmp_path / "live.duckdb", tmp_path / "killed.duckdb"
    with closing(Database(live)) as database:
        database.execute("CREATE TABLE notes (number INTEGER); CHECKPOINT")
        for number in range(COMMITS):
            database.execute("INSERT INTO notes VALUES (?)", number)
        shutil.copy(live, path)
        shutil.copy(log_of(live), log_of(path))
    return path


def notes_in(path):
    with closing(Database(path, read_only=True)) as database:
        return database.value("SELECT count(*) FROM notes")


def flipped(log, at):
    return log[:at] + bytes([log[at] ^ 0x55]) + log[at + 1 :]


def test_a_damaged_byte_anywhere_is_refused_or_costs_no_commit(killed):
    log, refused = log_of(killed).read_bytes(), 0
    assert len(ends_of_commits(log)) == COMMITS
    places = [*range(HEADER.match(log).end()), *range(ends_of_commits(log)[-2], len(log))]
    for at in places:
        log_of(killed).write_bytes(damaged := flipped(log, at))
        try:
            assert notes_in(killed) == COMMITS, at
        except DamagedLog:
            refused += 1
        assert log_of(killed).read_bytes() == damaged
    assert refused > len(places) * 0.9


def test_a_log_that_a_kill_cut_short_at_any_byte_is_not_called_damaged(killed):
    log = log_of(killed).read_bytes()
    for length in range(len(log), -1, -1):
        os.truncate(log_of(killed), length)
        require_whole_log(killed)
    log_of(killed).write_bytes(log[:-1])
    assert notes_in(killed) == COMMITS - 1


@pytest.mark.parametrize(("commit", "offset"), [(0, 0), (1, 2), (1, 20), (2, 20)])
def test_every_commit_before_the_damage_is_recovered(killed, tmp_path, commit, offset):
    log = log_of(killed).read_bytes()
    log_of(killed).write_bytes(flipped(log, [0, *ends_of_commits(log)][commit] + offset))
    copy_up_to_damage(killed, tmp_path / "copy.duckdb")
    assert notes_in(tmp_path / "copy.duckdb") == commit
