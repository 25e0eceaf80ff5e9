"""Turning away a client that means another workspace, such as a copy of this one."""

import json
import os
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from signet_mcp.transport.frames import Frame
from signet_mcp.workspace import Workspace


def other_workspace(workspace: Workspace, request: Frame, connection: socket.socket) -> str | None:
    """The workspace that the client means, if it is not this one."""
    meant = request.get("workspace") or _copy_meant_by(connection)
    if not isinstance(meant, str) or meant == str(workspace.root):
        return None
    with suppress(OSError, ValueError):
        if workspace.root.samefile(meant):
            return None
    return meant


def _copy_meant_by(connection: socket.socket) -> str | None:
    """Release 0.1.0 names no workspace, and follows a copied address to the original's leader."""
    if sys.platform != "linux":
        return None
    with suppress(OSError, ValueError, LookupError, TypeError):
        peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, struct.calcsize("3i"))
        meant = _workspace_of(Path(f"/proc/{struct.unpack('3i', peer)[0]}"))
        address = json.loads((meant.run / "leader.json").read_bytes())
        if address["socket"] == connection.getsockname():
            return str(meant.root)
    return None


def _workspace_of(process: Path) -> Workspace:
    """As that release's `Workspace.locate` worked it out."""
    words, variables = (
        os.fsdecode((process / name).read_bytes()).split("\0") for name in ("cmdline", "environ")
    )
    words = [part for word in words for part in word.split("=", word.startswith("--"))]
    named = [words[at + 1] for at, word in enumerate(words) if word == "--workspace"]
    environment = dict(each.partition("=")[::2] for each in variables)
    named = [environment.get("SIGNET_PATH", ""), environment.get("SIGNET_WORKSPACE", ""), *named]
    place = next(filter(None, reversed(named)), "~/.agents")
    if place.startswith("~/"):
        place = environment["HOME"] + place[1:]
    return Workspace((process / "cwd" / place).resolve())
