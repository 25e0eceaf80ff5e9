"""Rewriting a closed database so that some wording is nowhere in its bytes.

Tables and columns are discovered, so those of a later feature or an older backup are covered.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from signet_store.database import Database, attachment, number_list
from signet_store.errors import StoreError
from signet_store.evidence import blank_rows, drop_vectors
from signet_store.files import publishing
from signet_store.history import Event, History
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
# The event in the history of a row that lost words when another row was erased.
REDACTED = "redacted"
# For an erasure of one agent's text: which rows of a table are that agent's, by a column it has.
OWNED_BY = {
    ("agent", "VARCHAR"): "agent = $1",
    ("from_agent", "VARCHAR"): "from_agent = $1",
    ("evidence", "VARCHAR"): "evidence IN (SELECT id FROM evidence WHERE agent = $1)",
    ("evidence", "INTEGER"): "evidence IN (SELECT number FROM evidence WHERE agent = $1)",
}


class Eraser(Protocol):
    @property
    def ids(self) -> Sequence[str]:
        """The rows to blank whole."""

    @property
    def agent(self) -> str | None:
        """The only agent whose text may change. None for every agent."""

    @property
    def time(self) -> datetime: ...

    @property
    def anchor_sets(self) -> Sequence[Sequence[str]]:
        """Words that narrow down the other rows."""

    def in_evidence(self, text: str) -> str:
        """Must keep the text's length, since passages point into it."""

    def in_derived(self, text: str) -> str: ...

    def in_knowledge(self, log: KnowledgeLog) -> None:
        """Called once the evidence has lost its wording."""


class Redaction(NamedTuple):
    number: int
    id: str
    texts: list[Any]  # Its content, hints, tags, payload and speaker, once erased.


def erase_from(path: Path, erasers: Sequence[Eraser]) -> list[str]:
    """Safe to repeat after a crash. Returns the ids of the other rows that lost some text."""
    changed: list[str] = []
    with closing(Database(path)) as database, database.transaction():
        for eraser in erasers:
            changed += _erase_evidence(database, eraser)
            columns = _text_columns(database)
            if ("knowledge_log", "body") in columns:
                eraser.in_knowledge(KnowledgeLog(database))
            for table, column in columns:
                _erase_column(database, table, column, eraser)
        database.execute("INSERT OR REPLACE INTO meta VALUES (?, 'yes')", JUST_ERASED)
    _rewrite(path.resolve())  # Replacing a link would leave its target as it was.
    return list(dict.fromkeys(changed))


def is_store(path: Path) -> bool:
    """Whether a file of any name is a Signet store, which can be opened."""
    try:
        with path.open("rb") as file:
            if file.read(12)[8:] != b"DUCK":
                return False
        with closing(Database(path, read_only=True)) as database:
            tables = {name for (name,) in database.rows("SHOW TABLES")}
    except (OSError, StoreError):
        return False
    return tables >= {"evidence", "passages", "migrations"}


def redactions(database: Database, eraser: Eraser) -> Iterator[Redaction]:
    """What an erasure does to the rows that it does not name. This changes nothing."""
    candidates = rows_that_may_hold(database, eraser.anchor_sets)
    for start in range(0, len(candidates), ROWS_AT_ONCE):
        for number, evidence_id, agent, *texts in database.rows(
            "SELECT number, id, agent, content, hints, tags, structured, speaker FROM evidence "
            f"WHERE number IN {number_list(candidates[start : start + ROWS_AT_ONCE])} ORDER BY 1"
        ):
            if eraser.agent in (None, agent) and evidence_id not in eraser.ids:
                labels = (_each(text, eraser.in_derived) for text in texts[1:])
                if (erased := [eraser.in_evidence(texts[0]), *labels]) != texts:
                    yield Redaction(number, evidence_id, erased)


def _erase_evidence(database: Database, eraser: Eraser) -> list[str]:
    named = database.rows(
        "SELECT number FROM evidence WHERE list_contains(?, id)", list(eraser.ids)
    )
    blank_rows(database, [number for (number,) in named])
    changed = {}
    for number, evidence_id, texts in redactions(database, eraser):
        _replace_row(database, number, texts)
        changed[number] = evidence_id
    drop_vectors(database, list(changed))
    detail = f"words that it shared with {', '.join(eraser.ids[:5])} were erased"
    History(database).record(
        [Event(each, eraser.time, REDACTED, "erasure", None, detail) for each in changed.values()]
    )
    return list(changed.values())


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


def _erase_column(database: Database, table: str, column: str, eraser: Eraser) -> None:
    # Receipts are copies of recent replies, and belong to nobody.
    agent = None if table == "receipts" else eraser.agent
    reached = f"($1::VARCHAR IS NULL OR {_ownership(database, table) if agent else 'false'})"
    for (value,) in database.rows(
        f'SELECT DISTINCT "{column}" FROM "{table}" WHERE {reached}', agent
    ):
        if (erased := _each(value, eraser.in_derived)) == value:
            continue
        rows = f'WHERE {reached} AND "{column}" = $2'
        if _is_key(database, table, column):  # Two blanked keys could be equal.
            database.execute(f'DELETE FROM "{table}" {rows}', agent, value)
        else:
            database.execute(f'UPDATE "{table}" SET "{column}" = $3 {rows}', agent, value, erased)


def _ownership(database: Database, table: str) -> str:
    columns = {(name, kind) for name, kind, *_ in database.rows(f'DESCRIBE "{table}"')}
    return next((condition for key, condition in OWNED_BY.items() if key in columns), "false")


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
        database.execute(attachment(draft, "rewritten"))
        database.execute("COPY FROM DATABASE store TO rewritten")
        database.execute("DETACH rewritten")
        # The old file's log must not outlive it, to be replayed into the new one.
        database.execute("CHECKPOINT")
