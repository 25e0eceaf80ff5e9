"""The leader's socket, and the file in `.run/` that says where it is. Platform-specific."""

import json
import os
import socket
import stat
from pathlib import Path

from signet_mcp.workspace import Workspace

# The shortest limit on a socket's path is macOS's 104 bytes.
MAX_SOCKET_PATH = 100


class Address:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._file = workspace.run / "leader.json"

    def connect(self, timeout: float) -> socket.socket:
        """Raises OSError when no leader listens."""
        connection = socket.socket(socket.AF_UNIX)
        try:
            connection.settimeout(timeout)
            connection.connect(str(self._read().get("socket", self._workspace.run / "none")))
        except OSError:
            connection.close()
            raise
        return connection

    def pid(self) -> int | None:
        """The last leader's process, which may have died since."""
        pid = self._read().get("pid")
        return pid if isinstance(pid, int) else None

    def listen(self) -> socket.socket:
        """Only for the holder of the lock, which is what makes removing a stale socket safe."""
        path = self._socket_path()
        path.unlink(missing_ok=True)
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(str(path))
        path.chmod(0o600)
        listener.listen(256)
        address = {"pid": os.getpid(), "socket": str(path), "workspace": str(self._workspace.root)}
        self._publish(json.dumps(address).encode())
        return listener

    def is_published(self) -> bool:
        address = self._read()
        return address.get("pid") == os.getpid() and Path(str(address.get("socket"))).exists()

    def withdraw(self) -> None:
        """Remove the socket. The pid stays, so that a leader that hangs now can still be ended."""
        if self.is_published():
            Path(str(self._read()["socket"])).unlink(missing_ok=True)

    def _publish(self, address: bytes) -> None:
        draft = self._file.with_suffix(".tmp")
        try:
            draft.write_bytes(address)
            draft.replace(self._file)
        except OSError:  # A full disk still has the room that the last leader's address takes.
            with self._file.open("r+b") as file:
                file.write(address)
                file.truncate()

    def _read(self) -> dict[str, object]:
        """Nothing, if the file was written for another folder and then copied or moved here."""
        try:
            address = dict(json.loads(self._file.read_bytes()))
            if "workspace" in address:
                is_ours = self._workspace.root.samefile(address["workspace"])
            else:  # Written by release 0.1.0.
                is_ours = address.get("socket") == str(self._socket_path())
        except (OSError, ValueError, TypeError):
            return {}
        return address if is_ours else {}

    def _socket_path(self) -> Path:
        path = self._workspace.run / "leader.sock"
        return (
            path if len(bytes(path)) <= MAX_SOCKET_PATH else outside_path(self._workspace, ".sock")
        )


def outside_path(workspace: Workspace, suffix: str) -> Path:
    """For a file of a workspace's that cannot be inside it."""
    import hashlib  # Clients seldom need it.

    return _private_folder() / f"{hashlib.sha256(bytes(workspace.root)).hexdigest()[:24]}{suffix}"


def _private_folder() -> Path:
    folder = Path(f"/tmp/signet-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        return folder
    import tempfile  # Someone else took the usual name.

    return Path(tempfile.mkdtemp(prefix="signet-", dir="/tmp"))
