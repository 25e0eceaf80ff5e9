"""Growable numpy arrays, and the checksummed file that keeps an index between runs.

The file is a line of JSON that describes the arrays, their bytes, and a CRC-32 of all that.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from signet_store.files import publishing

Scalar = TypeVar("Scalar", bound=np.generic)


def with_room(array: NDArray[Scalar], rows: int) -> NDArray[Scalar]:
    """Return `array` if it has that many rows, or else a larger copy padded with zeros.

    Pages of zeros take no memory until they are written to.
    """
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, 2 * len(array)), *array.shape[1:]), dtype=array.dtype)
    larger[: len(array)] = array
    return larger


class Columns:
    """Named arrays of one length. `columns["name"]` is a view, valid until the next append."""

    def __init__(self, types: Mapping[str, DTypeLike]) -> None:
        self._arrays = {name: np.zeros(0, dtype) for name, dtype in types.items()}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._arrays[name][: self._length]

    def flag(self, name: str) -> NDArray[np.bool_]:
        return self[name]

    def append(self, count: int, values: Mapping[str, Sequence[Any] | NDArray[Any]]) -> None:
        """Add `count` rows. A column that is left out is zero."""
        start, self._length = self._length, self._length + count
        for name, array in self._arrays.items():
            if len(array) < self._length:
                self._arrays[name] = np.zeros(self._length + self._length // 4 + 64, array.dtype)
                self._arrays[name][:start] = array[:start]
        for name, column in values.items():
            self._arrays[name][start : self._length] = column


class Labels:
    """Strings as small integers, so that a column of them compares at numpy's speed."""

    NONE = 0
    UNKNOWN = -1

    def __init__(self) -> None:
        self.names: list[str | None] = [None]
        self._codes: dict[str | None, int] = {None: self.NONE}

    def code(self, name: str | None) -> int:
        return self._codes.get(name, self.UNKNOWN)

    def intern(self, name: str | None) -> int:
        if name not in self._codes:
            self._codes[name] = len(self.names)
            self.names.append(name)
        return self._codes[name]

    def among(self, codes: NDArray[Any], names: Iterable[str | None]) -> NDArray[np.bool_]:
        first, *others = {self.code(name) for name in names} - {self.UNKNOWN} or {self.UNKNOWN}
        found: NDArray[np.bool_] = codes == first
        for code in others:
            found |= codes == code
        return found


Arrays = Mapping[str, NDArray[Any]]

ALIGNMENT = 64
CHECKSUM_BYTES = 4
READ_BYTES = 1 << 20


def save_arrays(path: Path, identity: str, arrays: Arrays) -> None:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with publishing(path) as draft, draft.open("wb") as file:
        checksum = 0
        for piece in _pieces(identity, arrays):
            file.write(piece)
            checksum = zlib.crc32(piece, checksum)
        file.write(checksum.to_bytes(CHECKSUM_BYTES))


def load_arrays(path: Path, identity: str, growing: tuple[str, ...] = ()) -> Arrays | None:
    """Return None if the file is missing, damaged, or was saved under another identity.

    Arrays whose names start as one of `growing` are padded, so that the next row copies nothing.
    """
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size - CHECKSUM_BYTES
            if size <= 0 or _checksum(file, size).to_bytes(CHECKSUM_BYTES) != file.read():
                return None
            file.seek(0)
            description = json.loads(file.readline())
            if description["identity"] != identity:
                return None
            return {
                name: _read_array(file, dtype, shape, padded=name.startswith(growing))
                for name, dtype, shape in description["arrays"]
            }
    except OSError:
        return None


def file_checksum(path: Path) -> int:
    with path.open("rb") as file:
        return _checksum(file, os.fstat(file.fileno()).st_size)


def _checksum(file: BufferedReader, size: int) -> int:
    checksum = 0
    for left in range(size, 0, -READ_BYTES):
        checksum = zlib.crc32(file.read(min(left, READ_BYTES)), checksum)
    return checksum


def _pieces(identity: str, arrays: Arrays) -> Iterator[bytes | memoryview]:
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    yield json.dumps({"identity": identity, "arrays": layout}).encode() + b"\n"
    for array in arrays.values():
        yield array.reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % ALIGNMENT)


def _read_array(file: BufferedReader, dtype: str, shape: list[int], padded: bool) -> NDArray[Any]:
    rows, *rest = shape
    array = np.zeros((rows + rows // 4 if padded else rows, *rest), dtype)
    size = file.readinto(array[:rows].reshape(-1).view(np.uint8).data)
    file.seek(-size % ALIGNMENT, os.SEEK_CUR)
    return array
