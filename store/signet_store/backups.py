"""Copies of the store: taking one while it runs, checking one, and putting one back."""

import shutil
from bisect import bisect_left
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from signet_store.database import Database, attachment
from signet_store.erasing import is_store
from signet_store.errors import StoreError
from signet_store.files import flush, publish, publishing
from signet_store.meta import Meta
from signet_store.store import Store
from signet_store.wal import DamagedLog, ends_of_commits, log_of

# Set in a store that has just been put back, until what was forgotten since has been applied.
RESTORED = "restored"
TOKEN = "backup_token"
# The tables that only change when somebody changes memory, rather than reads or indexes it.
COMPARED = (
    *("evidence", "history", "knowledge_log", "tombstones", "reviews", "messages"),
    *("agents", "projects", "project_aliases", "sources"),
)


def write_backup(database: Database, target: Path, token: str | None = None) -> None:
    """One consistent snapshot. Other threads go on reading and writing meanwhile."""
    with publishing(target) as draft, closing(database.another_connection()) as connection:
        draft.unlink()
        name = f"backup_{uuid4().hex}"
        connection.execute(attachment(draft, name))
        try:
            with connection.transaction():
                connection.execute(f"COPY FROM DATABASE store TO {name}")
            connection.execute(
                f"INSERT OR REPLACE INTO {name}.meta VALUES (?, ?)", TOKEN, token or uuid4().hex
            )
        finally:
            connection.execute(f"DETACH {name}")
        draft.chmod(0o600)


def is_current_backup(database: Database, path: Path, token: str | None) -> bool:
    """Whether the file was written for this token, or holds what a backup taken now would."""
    if not is_store(path) or path.samefile(database.path):
        return False
    with (
        suppress(StoreError),
        closing(Database(path, read_only=True)) as backup,
        closing(database.another_connection()) as live,
    ):
        return (token and Meta(backup).get(TOKEN) == token) or _digest(backup) == _digest(live)
    return False


def _digest(database: Database) -> list[object]:
    sums = (f"SELECT sum(hash(each_row)) FROM {table} each_row" for table in COMPARED)
    return [Meta(database).generation, *map(database.value, sums)]


def prepare_restore(backup: Path, draft: Path) -> None:
    """Make `draft` a checked, migrated copy of the backup."""
    shutil.copyfile(backup, draft)
    draft.chmod(0o600)
    if log_of(backup).exists():
        shutil.copyfile(log_of(backup), log_of(draft))
    with closing(Store(draft, draft.parent)) as store:
        # Reading every value makes DuckDB check every block's checksum.
        for (table,) in store.database.rows("SHOW TABLES"):
            store.database.execute(f'SELECT max(hash(COLUMNS(*))) FROM "{table}"')
        store.meta.set("generation", uuid4().hex)
        store.meta.set(RESTORED, "yes")


def copy_up_to_damage(path: Path, copy: Path) -> None:
    """Make `copy` the store as it was at the last commit that its damaged log still holds."""
    shutil.copyfile(path, copy)
    log = log_of(path).read_bytes()
    ends = [0, *ends_of_commits(log)]

    def is_damaged(end: int) -> bool:
        log_of(copy).write_bytes(log[:end])
        try:
            Database(copy, read_only=True).close()
        except DamagedLog:
            return True
        return False

    log_of(copy).write_bytes(log[: ends[bisect_left(ends, True, lo=1, key=is_damaged) - 1]])


def swap_in(draft: Path, path: Path, kept: Path) -> bool:
    """The caller holds the store's lock. Returns whether there was a store to keep."""
    if existed := path.exists():
        with suppress(StoreError):  # A damaged store is kept as it is, with its log.
            Database(path).close()
        with publishing(kept) as copy:
            shutil.copyfile(path, copy)
    if log_of(path).exists():
        publish(log_of(kept), log_of(path).read_bytes())
    flush(draft)
    draft.replace(path)
    # Last, or a kill would leave the old store to open without its latest writes.
    log_of(path).unlink(missing_ok=True)
    flush(path.parent)
    return existed
