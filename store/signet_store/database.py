"""One DuckDB connection, shared between threads, with transactions that cannot half succeed."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from signet_store.errors import StoreError
from signet_store.wal import REFUSAL, DamagedLog, require_whole_log

CONFIG: dict[str, Any] = {
    "storage_compatibility_version": "v1.4.0",
    # Either of these would let a query download an extension.
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 1,
    "async_threads": 1,
    "memory_limit": "1GB",
    "checkpoint_threshold": "8MiB",  # A checkpoint needs about three times the log in memory.
    "fsync_mode": "FULL",
}
REMEMBERED_STATEMENTS = 256
# A checkpoint rewrites a table's last group of rows in memory. DuckDB's default is 122,880.
ROW_GROUP_SIZE = 8192
# DuckDB keeps every block that it has read, up to its limit. The system's file cache has them too.
CACHED_BYTES = 64 * 2**20


class Database:
    def __init__(
        self, path: Path, *, read_only: bool = False, beside: "Database | None" = None
    ) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._transaction: _Transaction | None = None
        self._connection: duckdb.DuckDBPyConnection
        if beside is None:
            require_whole_log(path)
        try:
            self._connection = beside._connection.cursor() if beside else _attach(path, read_only)
        except duckdb.Error as error:
            if REFUSAL.search(str(error)):
                raise DamagedLog(path) from error
            raise self._failure("cannot be opened", error) from error
        self._parse = lru_cache(REMEMBERED_STATEMENTS)(self._connection.extract_statements)
        self.execute("USE store; SET TimeZone = 'UTC'")
        # In a column compressed this way, DuckDB 2.0.1 can lose an update of a NULL when it replays
        # its log after a kill. As part of CONFIG, the setting has no effect.
        self.execute("SET disabled_compression_methods = 'dict_fsst'")

    def another_connection(self) -> "Database":
        """To the same file, for long work that must not hold this one's lock."""
        with self.lock:
            return Database(self.path, beside=self)

    def trim_cache(self, most: int = CACHED_BYTES) -> None:
        """Lower the limit only for a moment: one that stayed low would fail a large statement."""
        with self.lock:
            [(cached, used)] = self.rows(
                "SELECT sum(memory_usage_bytes) FILTER (tag IN ('BASE_TABLE', 'OVERFLOW_STRINGS')),"
                " sum(memory_usage_bytes) FROM duckdb_memory()"
            )
            if cached > most:
                lower = used - cached + most * 2 // 3
                with suppress(duckdb.OutOfMemoryException):  # Another connection is using them.
                    self._connection.execute(
                        f"SET memory_limit = '{lower}B'; "
                        f"SET memory_limit = '{CONFIG['memory_limit']}'"
                    )

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def execute(self, sql: str, *parameters: object) -> None:
        with self._running(sql, parameters):
            pass

    def rows(self, sql: str, *parameters: object) -> list[tuple[Any, ...]]:
        with self._running(sql, parameters) as result:
            return result.fetchall()

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(sql, *parameters)
        return rows[0][0] if rows else None

    def arrays(self, sql: str, *parameters: object) -> dict[str, NDArray[Any]]:
        with self._running(sql, parameters) as result:
            return {name: np.asarray(column) for name, column in result.fetchnumpy().items()}

    def insert(self, table: str, rows: Sequence[Mapping[str, object]]) -> None:
        """Insert rows that all name the same columns."""
        names = list(rows[0]) if rows else []
        self.insert_values(table, names, [[row[name] for name in names] for row in rows])

    def insert_values(
        self, table: str, names: list[str], values: Sequence[Sequence[object]]
    ) -> None:
        if not values:
            return
        with self.transaction(), self._failing_clearly():
            assert self._transaction is not None
            held = self._transaction.held
            if len(values) > 1 or table in held:  # A table's rows must arrive in order.
                self._catch_up()
            if len(values) == 1:  # An appender costs more to set up than one row costs to bind.
                held[table] = dict(zip(names, values[0], strict=True))
                return
            with self._connection.appender(table, columns=names) as appender:
                appender.append_rows(values)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit the block durably, or none of it. A nested block joins the outer one.

        Each statement costs DuckDB far more than its row does. So single rows are held until
        another statement might need them, and a block that only inserts is one statement.
        """
        with self.lock:
            if self._transaction is not None:
                yield
                return
            transaction = self._transaction = _Transaction()
            try:
                yield
                # After an error DuckDB's COMMIT discards everything, yet reports success.
                if transaction.failure is not None:
                    raise transaction.failure
                with self._failing_clearly():
                    self._insert_held(transaction.held)
                    if transaction.has_begun:
                        self._connection.commit()
            except BaseException:
                self._transaction = None  # Or an undo that reads would insert the held rows.
                if transaction.has_begun:
                    with suppress(duckdb.Error):
                        self._connection.rollback()
                _run_all(transaction.on_rollback)
                raise
            finally:
                self._transaction = None
            _run_all(transaction.on_commit)

    def on_commit(self, effect: Callable[[], object]) -> None:
        """Run `effect` once what has been written so far is durable."""
        if self._transaction is None:
            effect()
        else:
            self._transaction.on_commit.append(effect)

    def on_rollback(self, undo: Callable[[], object]) -> None:
        if self._transaction is not None:
            self._transaction.on_rollback.append(undo)

    @contextmanager
    def _running(
        self, sql: str, parameters: Sequence[object]
    ) -> Iterator[duckdb.DuckDBPyConnection]:
        with self.lock, self._failing_clearly():
            self._catch_up()
            yield self._send(sql, parameters)

    def _send(self, sql: str, parameters: Sequence[object]) -> duckdb.DuckDBPyConnection:
        # SQL with parameters is one statement, and comes again: parsing is a fifth of its cost.
        return self._connection.execute(self._parse(sql)[0] if parameters else sql, parameters)

    def _catch_up(self) -> None:
        """Tell DuckDB of the transaction so far."""
        if (transaction := self._transaction) is not None:
            if not transaction.has_begun:
                self._connection.begin()
                transaction.has_begun = True
            self._insert_held(transaction.held)

    def _insert_held(self, held: dict[str, dict[str, object]]) -> None:
        if not held:
            return
        *others, last = (
            f"INSERT INTO {table} ({', '.join(row)}) SELECT {', '.join('?' * len(row))}"
            for table, row in held.items()
        )
        values = [value for row in held.values() for value in row.values()]
        held.clear()
        clauses = ", ".join(f"insert_{n} AS ({each})" for n, each in enumerate(others))
        self._send(f"WITH {clauses} {last}" if others else last, values)

    @contextmanager
    def _failing_clearly(self) -> Iterator[None]:
        try:
            yield
        except duckdb.Error as error:
            failure = self._failure("failed", error)
            if self._transaction is not None:
                self._transaction.failure = failure
            raise failure from error

    def _failure(self, what: str, error: duckdb.Error) -> StoreError:
        cause = str(error).strip().splitlines()[0][:300].rstrip(".!")
        return StoreError(
            f"The store {self.path} {what} ({cause}). Nothing was changed: check that the disk has "
            "room and no other program has the file open; if it is damaged, put back a backup."
        )


def _attach(path: Path, read_only: bool) -> duckdb.DuckDBPyConnection:
    """Only ATTACH takes a size for row groups. A file may hold groups of several sizes."""
    connection = duckdb.connect(config=CONFIG | {"temp_directory": f"{path}.tmp"})
    try:
        connection.execute(f"{attachment(path, 'store', read_only)}; USE store; DETACH memory")
    except duckdb.Error:
        connection.close()
        raise
    return connection


def attachment(path: Path, name: str, read_only: bool = False) -> str:
    quoted = str(path).replace("'", "''")
    options = f"TYPE duckdb, ROW_GROUP_SIZE {ROW_GROUP_SIZE}, READ_ONLY {read_only}"
    return f"ATTACH '{quoted}' AS {name} ({options})"


class _Transaction:
    def __init__(self) -> None:
        self.has_begun = False
        self.held: dict[str, dict[str, object]] = {}  # By table, a row that is yet to be inserted.
        self.failure: StoreError | None = None
        self.on_commit: list[Callable[[], object]] = []
        self.on_rollback: list[Callable[[], object]] = []


def _run_all(effects: Iterable[Callable[[], object]]) -> None:
    """They bring memory into line with the store, so one that fails must not stop the others."""
    failure = None
    for effect in effects:
        try:
            effect()
        except Exception as error:
            failure = failure or error
    if failure:
        raise failure


def number_list(numbers: Iterable[int]) -> str:
    """Integers as an SQL list. DuckDB uses its index for literals, but scans for a bound list."""
    return f"({', '.join(str(int(number)) for number in numbers) or 'NULL'})"
