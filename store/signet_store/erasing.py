"""Rewriting a closed database so that some wording is nowhere in its bytes.

Tables and columns are discovered, so those of a later feature or an older backup are covered.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol

from signet_store.database import Database, number_list
from signet_store.evidence import blank_rows, drop_vectors
from signet_store.files import publishing
from signet_store.knowledge_log import KnowledgeLog
from signet_store.text_search import rows_that_may_hold

# These hold names and keys that a memory may well mention, and never what was said.
WITHOUT_WORDING = (
    "meta",
    "migrations",
    "agents",
    "projects",
    "project_aliases",
    "tombstones",
    "dream_cursors",
    "dream_pieces",
    "dream_reviews",
    "dream_passes",
)
ROWS_AT_ONCE = 500
# A key of `meta`: passages may still be withheld for wording that they no longer hold.
JUST_ERASED = "just_erased"


class Eraser(Protocol):
    @property
    def ids(self) -> Sequence[str]:
        """The rows to blank whole."""

    @property
    def anchor_sets(self) -> Sequence[Sequence[str]]:
        """Words that narrow down the other rows."""

    def in_evidence(self, text: str) -> str:
        """Must keep the text's length, since passages point into it."""

    def in_derived(self, text: str) -> str: ...

    def in_knowledge(self, log: KnowledgeLog) -> None:
        """Called once the evidence has lost its wording."""


def erase_from(path: Path, eraser: Eraser) -> int:
    """Safe to repeat after a crash. Returns how many rows besides `ids` lost some of their text."""
    with closing(Database(path)) as database, database.transaction():
        named = database.rows(
            "SELECT number FROM evidence WHERE list_contains(?, id)", list(eraser.ids)
        )
        blank_rows(database, [number for (number,) in named])
        others = _erase_evidence(database, eraser)
        columns = _text_columns(database)
        if ("knowledge_log", "body") in columns:
            eraser.in_knowledge(KnowledgeLog(database))
        for table, column in columns:
            _erase_column(database, table, column, eraser.in_derived)
        database.execute("INSERT OR REPLACE INTO meta VALUES (?, 'yes')", JUST_ERASED)
    _rewrite(path.resolve())  # Replacing a link would leave its target as it was.
    return others


def _erase_evidence(database: Database, eraser: Eraser) -> int:
    candidates, touched = rows_that_may_hold(database, eraser.anchor_sets), []
    for start in range(0, len(candidates), ROWS_AT_ONCE):
        for number, *texts in database.rows(
            "SELECT number, content, hints, tags, structured, speaker FROM evidence "
            f"WHERE number IN {number_list(candidates[start : start + ROWS_AT_ONCE])}"
        ):
            erased = [
                eraser.in_evidence(texts[0]),
                *(_each(t, eraser.in_derived) for t in texts[1:]),
            ]
            if erased != texts:
                _replace_row(database, number, erased)
                touched.append(number)
    drop_vectors(database, touched)
    return len(touched)


def _replace_row(database: Database, number: int, texts: list[Any]) -> None:
    if texts[0].strip(" .!?…\n") in ("", "[erased]"):
        blank_rows(database, [number])
    else:
        database.execute(
            "UPDATE evidence SET content = ?, hints = ?, tags = ?, structured = ?, speaker = ?, "
            "content_hash = 0 WHERE number = ?",
            *texts,
            number,
        )


def _text_columns(database: Database) -> list[tuple[str, str]]:
    return database.rows(
        "SELECT c.table_name, c.column_name FROM duckdb_columns() c "
        "JOIN duckdb_tables() t USING (table_oid) WHERE NOT list_contains(?, c.table_name) "
        "AND c.data_type IN ('VARCHAR', 'VARCHAR[]', 'JSON')",
        ["evidence", *WITHOUT_WORDING],
    )


def _erase_column(database: Database, table: str, column: str, erase: Callable[[str], str]) -> None:
    for (value,) in database.rows(f'SELECT DISTINCT "{column}" FROM "{table}"'):
        if (erased := _each(value, erase)) == value:
            continue
        if _is_key(database, table, column):  # Two blanked keys could be equal.
            database.execute(f'DELETE FROM "{table}" WHERE "{column}" = ?', value)
        else:
            database.execute(
                f'UPDATE "{table}" SET "{column}" = ? WHERE "{column}" = ?', erased, value
            )


def _is_key(database: Database, table: str, column: str) -> bool:
    return bool(
        database.value(
            "SELECT count(*) FROM duckdb_constraints() WHERE table_name = ? AND constraint_type "
            "IN ('PRIMARY KEY', 'UNIQUE') AND list_contains(constraint_column_names, ?)",
            table,
            column,
        )
    )


def _each(value: str | list[str] | None, erase: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [item and erase(item) for item in value]
    return value and erase(value)


def _rewrite(path: Path) -> None:
    """Deleted text stays readable in a DuckDB file, so only a copy of the live rows is clean."""
    with publishing(path) as draft, closing(Database(path)) as database:
        draft.unlink()
        source = str(database.value("SELECT current_database()")).replace('"', '""')
        database.execute(f"ATTACH '{str(draft).replace(chr(39), chr(39) * 2)}' AS rewritten")
        database.execute(f'COPY FROM DATABASE "{source}" TO rewritten')
        database.execute("DETACH rewritten")
        # The old file's log must not outlive it, to be replayed into the new one.
        database.execute("CHECKPOINT")
