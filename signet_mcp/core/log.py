"""The leader's bounded log, and the one place where an exception becomes a message."""

import logging
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_store.errors import StoreError
from signet_sync.errors import SyncError

log = logging.getLogger("signet")


def log_to(path: Path) -> None:
    for old in log.handlers:
        old.close()
    handler = RotatingFileHandler(path, maxBytes=1_000_000, backupCount=1, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(process)d %(levelname)s %(message)s"))
    log.handlers = [handler]
    log.setLevel(logging.INFO)


def explain(error: Exception) -> str:
    """One line for the caller. A fault of ours is logged too."""
    if isinstance(error, SignetError | StoreError | SyncError):
        return str(error)
    # Without its message, which could quote the text that was being handled.
    log.error("%s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    if isinstance(error, OSError):
        return f"{error}. Check that the workspace is writable and that its disk has room."
    if isinstance(error, ImportError):
        return f"Signet's installation is incomplete ({error}). Install it again."
    return (
        f"Signet hit a fault of its own ({type(error).__name__}). "
        "Please report it, with .run/leader.log from the workspace."
    )
