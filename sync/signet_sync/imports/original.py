"""The SQLite database of the original TypeScript Signet, read without changing a byte of it."""

import json
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from signet_sync.decoding import decode
from signet_sync.errors import SyncError
from signet_sync.paths import expanded

DATABASES = {1: "memory/memories.db", 2: "data/signet.db"}

Table = list[dict[str, Any]]


def read_original(place: Path) -> dict[str, Table]:
    """Its `memories` and `agents` rows, with whatever columns they have."""
    path = place if place.is_file() else _database_in(place)
    try:
        with _private_copy(path) as copy, closing(sqlite3.connect(copy)) as database:
            database.row_factory = sqlite3.Row
            database.text_factory = lambda data: data.decode(errors="replace")
            present = {row[0] for row in database.execute("SELECT name FROM sqlite_master")}
            if "memories" not in present:
                raise SyncError(f"{path} has no table of memories. Give Signet's own workspace.")
            return {
                name: [dict(row) for row in database.execute(f"SELECT * FROM {name}")]
                for name in {"memories", "agents"} & present
            }
    except (sqlite3.Error, OSError) as error:
        raise SyncError(
            f"{path} cannot be read ({error}). Stop its daemon and try again."
        ) from error


def _database_in(folder: Path) -> Path:
    candidates = [folder / name for name in DATABASES.values()]
    if (marker := folder / "workspace-layout.json").exists():
        try:
            layout = json.loads(decode(marker.read_bytes()))
            overrides = layout.get("overrides") or {}
            named = overrides.get("database") or DATABASES[layout["version"]]
            candidates = [folder / expanded(named)]
            if "data" in overrides and "database" not in overrides:
                candidates.insert(0, folder / expanded(overrides["data"]) / Path(named).name)
        except (OSError, ValueError, LookupError, AttributeError, TypeError) as error:
            raise SyncError(f"{marker} is not understood. Give the database's own path.") from error
    if found := next(filter(Path.is_file, candidates), None):
        return found
    raise SyncError(f"There is no {' or '.join(map(str, candidates))}. Check the folder.")


@contextmanager
def _private_copy(path: Path) -> Iterator[Path]:
    """Even a read-only connection to a database in WAL mode creates files beside it."""
    with tempfile.TemporaryDirectory(prefix="signet-") as folder:
        copy = Path(shutil.copyfile(path, Path(folder) / "original.db"))
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        yield copy
