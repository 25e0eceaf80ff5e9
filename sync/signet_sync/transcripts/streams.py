"""Opens a transcript's bytes, compressed or not, so that a reader can come back to a position."""

import gzip
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["UNREADABLE", "Archive", "Stream", "is_zip", "open_stream", "zstd"]

# What reading a missing, damaged or cut file can raise.
UNREADABLE = (OSError, EOFError, zlib.error, zstd.ZstdError, zipfile.BadZipFile)
_FINGERPRINT_BYTES = 256 * 2**10


@dataclass(frozen=True)
class Stream:
    file: IO[bytes]
    raw: IO[bytes]
    """The file on disk, which is `file` itself unless that is compressed."""

    def fingerprint(self, offset: int) -> list[int]:
        """Sum both ends of what has been read, which tells a rewritten file from a longer one."""
        offset = offset if self.file is self.raw else self._size()
        span, descriptor = min(offset, _FINGERPRINT_BYTES), self.raw.fileno()
        return [zlib.crc32(os.pread(descriptor, span, start)) for start in (0, offset - span)]

    def progress(self, offset: int) -> float:
        done = offset if self.file is self.raw else self.raw.tell()
        return done / max(self._size(), done, 1)

    def _size(self) -> int:
        return os.fstat(self.raw.fileno()).st_size


@contextmanager
def open_stream(path: Path) -> Iterator[Stream]:
    with path.open("rb") as raw:
        if path.suffix in (".zst", ".gz"):
            with zstd.open(raw) if path.suffix == ".zst" else gzip.open(raw) as file:
                yield Stream(cast(IO[bytes], file), raw)
        else:
            yield Stream(raw, raw)


class Archive:
    """A ZIP file. Whatever is wrong with it raises one of UNREADABLE."""

    def __init__(self, file: IO[bytes]) -> None:
        with _as_damage():
            self._zip = zipfile.ZipFile(file)
        self.members = {each.filename: each for each in self._zip.infolist()}

    def open(self, name: str) -> IO[bytes]:
        # Python unpacks the other methods with no bound: a few bytes can ask for gigabytes.
        if self.members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile("its compression is not the usual kind, so unpack it first")
        with _as_damage():
            return self._zip.open(name)


@contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except (RuntimeError, ValueError, OverflowError) as error:
        raise zipfile.BadZipFile("the archive is damaged, or has a password") from error


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"
