"""Choosing how to read what a person asks to import."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.leader.client import Answer, LeaderClient
from signet_mcp.transfer.log.lines import is_header, lines_of, read_log
from signet_mcp.transfer.sending import send_all
from signet_sync.decoding import encoding_of
from signet_sync.errors import SyncError
from signet_sync.imports.memories import read_memories
from signet_sync.imports.rows import Row

SAMPLE_BYTES = 4096


def import_file(
    leader: LeaderClient,
    path: Path,
    defaults: Mapping[str, str | None],
    day_first: bool | None,
    dry_run: bool,
    on_progress: Callable[[str], None],
) -> Answer:
    if encoding := _log_encoding(path):
        if any(defaults.values()):
            raise SignetError("An export keeps its own projects. Leave out --global and --project.")
        return send_all(
            leader, "log_import", read_log(_lines(path, encoding)), dry_run, on_progress
        )
    rows = (
        Row(row.place, {**defaults, **row.fields}) if isinstance(row, Row) else row
        for row in read_memories(path, day_first)
    )
    return send_all(leader, "memory_import", rows, dry_run, on_progress)


def _log_encoding(path: Path) -> str | None:
    """None unless the file is a log. Any fault is left for the other readers to name."""
    with suppress(OSError, SyncError):
        if path.is_file():
            with path.open("rb") as file:
                sample = file.read(SAMPLE_BYTES)
            text = sample.decode(encoding := encoding_of(sample), "ignore").strip()
            return encoding if any(map(is_header, text.splitlines())) else None
    return None


def _lines(path: Path, encoding: str) -> Iterator[str]:
    """Streamed, since a log has no limit on its size. A stray byte costs only its line."""
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    with path.open(encoding=encoding, errors=errors) as file:
        yield from lines_of(file)
