"""Opening a store: create it, migrate it, or refuse it and change nothing."""

import os
import shutil
import stat
from contextlib import closing
from pathlib import Path

from signet_store.database import Database
from signet_store.errors import StoreError
from signet_store.files import publishing
from signet_store.wal import log_of

# Append-only: a released migration is never edited, renamed or removed.
MIGRATIONS = Path(__file__).parent / "migrations"


def open_database(path: Path, backups: Path) -> Database:
    """The caller holds the store's lock."""
    if not os.path.lexists(path):
        _create(path)
    _require_writable(path)
    pending = _pending_migrations(path)
    if pending:
        _back_up(path, backups / f"before-{pending[0].stem}.duckdb")
    database = Database(path)
    try:
        _migrate(database, pending)
    except StoreError:
        database.close()
        raise
    return database


def _create(path: Path) -> None:
    if log_of(path).exists():
        raise StoreError(
            f"The store {path} is missing, but its log is still there. Put the store back, "
            f"or delete {log_of(path).name} to start with an empty one."
        )
    # Built aside, so that a kill half way leaves no store rather than a broken one.
    with publishing(path) as draft:
        draft.unlink()
        with closing(Database(draft)) as database, database.transaction():
            database.execute("CREATE TABLE migrations (name VARCHAR, applied_at TIMESTAMPTZ)")
            _migrate(database, _known_migrations())


def _require_writable(path: Path) -> None:
    if not path.exists():
        raise StoreError(f"The store {path} links to a missing file. Restore the link's target.")
    for place in (path, path.parent):
        if not (place.stat().st_mode & stat.S_IWUSR and os.access(place, os.W_OK)):
            raise StoreError(f"{place} is read-only. Make it writable: chmod u+w '{place}'")


def _pending_migrations(path: Path) -> list[Path]:
    with closing(Database(path, read_only=True)) as database:
        applied = {name for (name,) in database.rows("SELECT name FROM migrations")}
    known = _known_migrations()
    if applied - {migration.stem for migration in known}:
        raise StoreError(
            f"The store {path} was written by a newer Signet and has been left as it is. "
            "Upgrade Signet to use it."
        )
    return [migration for migration in known if migration.stem not in applied]


def _known_migrations() -> list[Path]:
    return sorted(MIGRATIONS.glob("*.sql"))


def _back_up(path: Path, backup: Path) -> None:
    Database(path).close()  # Folds the log in, so that one file holds everything.
    backup.parent.mkdir(mode=0o700, exist_ok=True)
    with publishing(backup) as draft:
        shutil.copyfile(path, draft)


def _migrate(database: Database, migrations: list[Path]) -> None:
    for migration in migrations:
        with database.transaction():
            database.execute(migration.read_text(encoding="utf-8"))
            database.execute("INSERT INTO migrations VALUES (?, now())", migration.stem)
