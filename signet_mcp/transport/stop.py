"""Ending the leader, even one that hangs."""

import os
import signal
import time
from contextlib import suppress

from signet_mcp.errors import SignetError
from signet_mcp.transport.address import Address
from signet_mcp.transport.process import is_leader_process
from signet_mcp.workspace import Workspace
from signet_store.lock import is_locked

GRACE_SECONDS = 6.0


def stop_leader(workspace: Workspace) -> int | None:
    """Returns the pid of the leader that was stopped, or None if none was running."""
    pid = _lock_holder(workspace)
    if pid is None:
        return None
    # SIGCONT lets a suspended leader act on the SIGTERM. A kill loses nothing acknowledged.
    for signals in ([signal.SIGTERM, signal.SIGCONT], [signal.SIGKILL]):
        for number in signals:
            with suppress(ProcessLookupError):
                os.kill(pid, number)
        if _wait_for_release(workspace, pid):
            return pid
    raise SignetError(f"The leader (pid {pid}) would not die. Check the workspace's disk.")


def _lock_holder(workspace: Workspace) -> int | None:
    deadline = time.monotonic() + 2  # A new leader publishes its pid just after it takes the lock.
    while is_locked(workspace.memory):
        pid = Address(workspace).pid()
        if pid is not None and is_leader_process(pid):
            return pid
        if time.monotonic() > deadline:
            raise SignetError(
                f"An unknown process holds the lock on {workspace.memory}. "
                f"Find it with `lsof '{workspace.memory}'` and end it."
            )
        time.sleep(0.02)
    return None


def _wait_for_release(workspace: Workspace, pid: int) -> bool:
    deadline = time.monotonic() + GRACE_SECONDS
    while is_locked(workspace.memory) and Address(workspace).pid() == pid:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True
