"""The advisory lock on a store. Whoever holds it is the leader.

The lock is on the store's folder, so no clean-up of lock files can let a second leader in, and the
kernel releases it however its holder dies.
"""

import fcntl
import os
from pathlib import Path


class StoreLock:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._descriptor = os.open(folder, os.O_RDONLY)

    def try_acquire(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def guards_folder(self) -> bool:
        """False once the folder has been deleted or replaced."""
        try:
            return os.path.samestat(self._folder.stat(), os.fstat(self._descriptor))
        except OSError:
            return False

    def close(self) -> None:
        os.close(self._descriptor)


def is_locked(folder: Path) -> bool:
    try:
        lock = StoreLock(folder)
    except FileNotFoundError:
        return False
    try:
        return not lock.try_acquire()
    finally:
        lock.close()
