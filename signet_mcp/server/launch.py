"""`signet serve`, in the order that gets a harness its tools soonest."""

import os
import signal
import threading
from contextlib import suppress
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.server.changes import Changes
from signet_mcp.server.handlers import Handlers
from signet_mcp.server.offer import Offer
from signet_mcp.server.session import Session
from signet_mcp.server.wire import Wire
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import DREAMING_FOLDER, Workspace, agent_name

# Starting a leader would slow the opening replies, so it waits for them this long.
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
    wire = Wire()
    changes = Changes(leader, offer, wire.send)
    session = Session(Handlers(leader, offer), changes)
    threading.Thread(target=_attach, args=[leader, session.opened], daemon=True).start()
    threading.Thread(target=changes.watch, daemon=True).start()
    wire.serve(session)
    os._exit(0)  # A call that is still waiting on the leader has nobody to answer to.


def _attach(leader: LeaderClient, opened: threading.Event) -> None:
    opened.wait(OPENING_SECONDS)
    with suppress(SignetError):  # The first call meets the same fault, and can report it.
        leader.ensure_leader()
    leader.stay_attached()


def _cursors_folder() -> str:
    """Cursor may start a server in the home folder, but tells it the window's folders."""
    first = os.environ.get("WORKSPACE_FOLDER_PATHS", "").split(",/")[0]
    return first if first.startswith("/") else ""


def _is_dreaming() -> bool:
    """An agent that dreams for Signet starts the servers in its user's config, this one too."""
    with suppress(OSError):
        return Path.cwd().name.startswith(DREAMING_FOLDER)
    return False
