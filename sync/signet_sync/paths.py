"""Paths as people write them."""

import os
from pathlib import Path


def expanded(path: str | Path) -> Path:
    """As in a shell, `~name` is left alone if there is no such user. `Path.expanduser` raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
