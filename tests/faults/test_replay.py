"""What DuckDB has committed is what it reads back after a kill."""

import random
from contextlib import closing

import pytest

from signet_store.database import Database


def reopened(database, *, killed):
    if killed:
        database.execute("PRAGMA disable_checkpoint_on_shutdown")
    database.close()
    return Database(database.path)


@pytest.mark.parametrize("seed", range(3))
def test_any_mix_of_inserts_updates_checkpoints_and_kills_loses_no_value(tmp_path, seed):
    chance, database = random.Random(seed), Database(tmp_path / "rows.duckdb")
    database.execute("CREATE TABLE t (number INT PRIMARY KEY, text VARCHAR, count BIGINT)")
    database.execute("INSERT INTO t SELECT range, NULL, NULL FROM range(30)")
    rows = [(number, None, None) for number in range(30)]
    for _ in range(8):
        rows.append((len(rows), None, None))
        database.execute("INSERT INTO t VALUES (?, ?, ?)", *rows[-1])
        for number in chance.sample(range(len(rows)), 5):
            count = chance.choice([None, chance.randrange(1, 10**12)])
            rows[number] = (number, count and f"m_{count}", count)
            database.execute("UPDATE t SET text = $2, count = $3 WHERE number = $1", *rows[number])
        database = reopened(database, killed=chance.random() < 0.6)
        assert database.rows("FROM t ORDER BY number") == rows
    with closing(database):
        assert any(text for _, text, _ in rows)
