"""Keeping a leader, and so the sidecar, running. Standard library only."""

import threading
import time
from collections.abc import Iterator
from typing import Any

from signet_mcp.errors import SignetError
from signet_mcp.leader.client import LeaderClient

POLL_SECONDS = 1.0


def follow_sidecar(leader: LeaderClient) -> Iterator[dict[str, Any]]:
    """What the sidecar does, until the workspace is gone. Asking also replaces a dead leader."""
    after, fault = time.time(), ""
    leader.call("sidecar_events")  # A workspace that is broken from the start is an error.
    threading.Thread(target=leader.stay_attached, daemon=True).start()
    yield {"at": after, "event": f"Watching {leader.workspace.root}"}
    while leader.workspace.memory.is_dir():
        try:
            for event in leader.call("sidecar_events", {"after": after}).result["events"]:
                after = event["at"]
                yield event
            fault = ""
        except SignetError as error:
            if fault != (fault := str(error)):
                yield {"at": time.time(), "event": fault}
        time.sleep(POLL_SECONDS)
