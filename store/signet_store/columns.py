"""Growable numpy columns, for what the catalog keeps in memory."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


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
        found = np.zeros(len(codes), np.bool_)
        for name in names:
            found |= codes == self.code(name)
        return found
