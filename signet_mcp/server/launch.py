"""`signet serve`, in the order that gets a harness its tools soonest. Standard library only."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.server.offer import Offer
from signet_mcp.server.opening import Opening
from signet_mcp.server.wire import Wire
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import DREAMING_FOLDER, Workspace, agent_name

# Loading the SDK and the leader would slow the opening replies, so both wait for them this long.
OPENING_SECONDS = 0.25


def serve(
    workspace: str | None = None,
    agent: str | None = None,
    harness: str | None = None,
    tools: str | None = None,
) -> None:
    # Claude Code ends its servers with SIGINT, which deserves no traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    folder = _cursors_folder() if harness == "cursor" else None
    leader = LeaderClient(
        Workspace.locate(workspace), agent_name(agent), harness=harness, cwd=folder
    )
    chosen = None if tools is None else tools.replace(",", " ").split()
    offer = Offer(leader.workspace, [] if _is_dreaming() else chosen)
    wire = Wire(Opening(offer))
    wire.opened.wait(OPENING_SECONDS)
    if wire.closed.is_set() and not wire.is_sdk_needed:
        return
    with suppress(SignetError):  # The first call meets the same fault, and can report it.
        leader.ensure_leader()
    threading.Thread(target=leader.stay_attached, daemon=True).start()

    from signet_mcp.server.sdk import serve_wire

    serve_wire(wire, leader, offer)
    os._exit(0)  # A call that is still waiting on the leader has nobody to answer to.


def _cursors_folder() -> str:
    """Cursor may start a server in the home folder, but tells it the window's folders."""
    first = os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",/")[0]
    return first if first.startswith("/") else ""


def _is_dreaming() -> bool:
    """An agent that dreams for Signet starts the servers in its user's config, this one too."""
    with suppress(OSError):
        return Path.cwd().name.startswith(DREAMING_FOLDER)
    return False
