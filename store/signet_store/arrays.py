"""Named arrays in one checksummed file: how an index is kept between runs.

The file is a line of JSON that describes the arrays, their bytes, and a CRC-32 of all that.
"""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from signet_store.files import publishing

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


def load_arrays(path: Path, identity: str) -> Arrays | None:
    """Return None if the file is missing, damaged, or was saved under another identity."""
    try:
        with path.open("rb") as file:
            header = file.readline(READ_BYTES)
            body = np.fromfile(file, dtype=np.uint8)
    except OSError:
        return None
    checksum = zlib.crc32(body[:-CHECKSUM_BYTES].data, zlib.crc32(header))
    if checksum.to_bytes(CHECKSUM_BYTES) != body[-CHECKSUM_BYTES:].tobytes():
        return None
    description = json.loads(header)
    return (
        dict(_views(body, description["arrays"])) if description["identity"] == identity else None
    )


def file_checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while piece := file.read(READ_BYTES):
            checksum = zlib.crc32(piece, checksum)
    return checksum


def _pieces(identity: str, arrays: Arrays) -> Iterator[bytes | memoryview]:
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    yield json.dumps({"identity": identity, "arrays": layout}).encode() + b"\n"
    for array in arrays.values():
        yield array.reshape(-1).view(np.uint8).data
        yield bytes(-array.nbytes % ALIGNMENT)


def _views(
    body: NDArray[np.uint8], layout: list[tuple[str, str, list[int]]]
) -> Iterator[tuple[str, NDArray[Any]]]:
    start = 0
    for name, dtype, shape in layout:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        yield name, body[start : start + size].view(dtype).reshape(shape)
        start += size + -size % ALIGNMENT
