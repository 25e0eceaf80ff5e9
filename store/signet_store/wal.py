"""DuckDB's write-ahead log, as far as is needed to tell damage from a write cut short by a kill.

DuckDB refuses an entry with a wrong checksum. But it takes a damaged header or length for the end
of the log, and drops every commit from there on without a word.
"""

import re
from pathlib import Path

from signet_store.errors import StoreError

HEADER = re.compile(
    rb"d\x00be\x00\x02f\x00\x10(?:[\x00-\x7f]|[\x80-\xff]\x01){16}"  # Version, database's id.
    rb"g\x00[\x80-\xff]*[\x00-\x7f]\xff\xff"  # The checkpoint that it follows.
)
SHORTEST_COMMIT_BYTES = 64
# An entry is its length and its checksum, of eight bytes each, and then its body.
LENGTH_BYTES, FRAME_BYTES = 8, 16
LONGEST_ENTRY = 1 << 32
# The checksum and body of the entry that ends each transaction.
COMMIT = bytes.fromhex("e7fe7d722fed3d5e 640064ffff")
# How DuckDB words the damage that it does notice.
REFUSAL = re.compile("replaying WAL.*(Corrupt WAL|Corrupt file|does not match)")


class DamagedLog(StoreError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"The store's log {log_of(path)} is damaged, and has been left as it is. "
            "Run `signet doctor --fix`, which keeps it and recovers what comes before the damage."
        )


def log_of(path: Path) -> Path:
    """The log of the database at `path`."""
    return path.with_name(f"{path.name}.wal")


def require_whole_log(path: Path) -> None:
    """Call this before DuckDB sees the log."""
    try:
        log = log_of(path).read_bytes()
    except OSError:  # There is none, or DuckDB will say why it cannot be read.
        return
    if len(log) >= SHORTEST_COMMIT_BYTES and not _is_torn_write(log[_end_of_entries(log) :]):
        raise DamagedLog(path)


def ends_of_commits(log: bytes) -> list[int]:
    """Each length at which the log could be cut between two transactions."""
    return [found.end() for found in re.finditer(re.escape(COMMIT), log)]


def _end_of_entries(log: bytes) -> int:
    if not (header := HEADER.match(log)):
        return 0
    at = header.end()
    while 0 < (length := _length_at(log, at)) <= len(log) - at - FRAME_BYTES:
        at += FRAME_BYTES + length
    return at


def _is_torn_write(rest: bytes) -> bool:
    """The start of one entry, which was never acknowledged."""
    return len(rest) < FRAME_BYTES or (
        0 < _length_at(rest, 0) < LONGEST_ENTRY and COMMIT not in rest
    )


def _length_at(log: bytes, at: int) -> int:
    return int.from_bytes(log[at : at + LENGTH_BYTES], "little")
