"""Noticing that a workspace has been moved, so that no empty one takes its place.

A process that has used a workspace keeps its folder open, which follows the folder wherever it
goes. A leader that sees a move leaves a note outside the workspace, for processes that start later.
"""

import os
import sys
from contextlib import suppress
from pathlib import Path

from signet_mcp.errors import SignetError
from signet_mcp.transport.address import outside_path
from signet_mcp.workspace import Workspace


class WorkspaceMoved(SignetError):
    pass


class OpenWorkspace:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._descriptor: int | None = None
        self._open()

    def __del__(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)

    def require_in_place(self) -> None:
        if self._descriptor is None:
            if not self._open():
                require_not_moved(self._workspace)
        elif not self._is_at(self._workspace.memory):
            if place := self._new_place():
                raise _moved(self._workspace, place)
            if not self._open():  # One that was deleted may be put back.
                raise WorkspaceMoved(
                    f"The workspace {self._workspace.root} has been moved or deleted. Put it back, "
                    "or start this session again with --workspace naming its new place."
                )

    def leave_note(self) -> None:
        if not self._is_at(self._workspace.memory) and (place := self._new_place()):
            with suppress(OSError):
                outside_path(self._workspace, ".moved").write_bytes(bytes(place))

    def _open(self) -> bool:
        try:
            opened = os.open(self._workspace.memory, os.O_RDONLY | os.O_DIRECTORY)
        except OSError:
            return False
        if self._descriptor is None:
            self._descriptor = opened
        else:  # Under the same number, which other threads may be using.
            os.dup2(opened, self._descriptor, inheritable=False)
            os.close(opened)
        return True

    def _is_at(self, folder: Path) -> bool:
        with suppress(OSError):
            if self._descriptor is not None:
                return os.path.samestat(folder.stat(), os.fstat(self._descriptor))
        return False

    def _new_place(self) -> Path | None:
        """None if it was deleted, or if only its store was set aside."""
        with suppress(OSError):
            if self._descriptor is not None and self._is_at(folder := _path_of(self._descriptor)):
                return folder.parent if Workspace(folder.parent).memory == folder else None
        return None


def require_not_moved(workspace: Workspace) -> None:
    """`signet setup` writes the settings, and so says that a new workspace is wanted here."""
    if workspace.database.exists() or workspace.settings_file.exists():
        return
    with suppress(OSError):
        place = Path(os.fsdecode(outside_path(workspace, ".moved").read_bytes()))
        if Workspace(place).database.exists():
            raise _moved(workspace, place)


def _moved(workspace: Workspace, place: Path) -> WorkspaceMoved:
    return WorkspaceMoved(
        f"The workspace {workspace.root} has moved to {place}. Move it back, or name the new "
        "place with --workspace or SIGNET_WORKSPACE and start again. For an empty workspace at "
        "the old place, run `signet setup` first."
    )


def _path_of(descriptor: int) -> Path:
    if sys.platform == "darwin":
        import fcntl

        return Path(
            os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
        )
    return Path(f"/proc/self/fd/{descriptor}").readlink()
