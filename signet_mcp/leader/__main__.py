"""A candidate: it becomes the leader if it can take the store's lock, and otherwise leaves."""

import gc
import os
import sys
import time
from pathlib import Path

from signet_mcp.transport.address import Address
from signet_mcp.transport.client import CANDIDACY_SECONDS
from signet_mcp.transport.process import detach
from signet_mcp.workspace import Workspace
from signet_store.lock import StoreLock


def win_election(workspace: Workspace, lock: StoreLock) -> bool:
    """Waits a little, since the lock's holder may be a leader on its way out."""
    deadline = time.monotonic() + CANDIDACY_SECONDS
    while not lock.try_acquire():
        try:
            Address(workspace).connect(timeout=0.1).close()
        except OSError:
            if time.monotonic() < deadline:
                time.sleep(0.02)
                continue
        return False
    return True


def main() -> None:
    workspace = Workspace(Path(sys.argv[1]))
    detach()
    # Products of small matrices are slower on several threads, which also spin while idle.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # A batch of rows is tens of thousands of short-lived objects, hardly any of them in a cycle.
    gc.set_threshold(50_000)
    lock = StoreLock(workspace.memory)
    if win_election(workspace, lock):
        from signet_mcp.leader.server import LeaderServer

        LeaderServer(workspace, lock).serve()
        # Background threads may be inside a model or a download; all that matters is on disk.
        os._exit(0)


if __name__ == "__main__":
    main()
