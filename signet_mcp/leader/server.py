"""The leader's socket server, from winning the lock to stepping down."""

import re
import signal
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from signet_mcp import __version__
from signet_mcp.core.activity import Activity
from signet_mcp.core.log import explain, log, log_to
from signet_mcp.leader.callers import other_workspace
from signet_mcp.transport import frames
from signet_mcp.transport.address import Address
from signet_mcp.transport.moves import OpenWorkspace, require_not_moved
from signet_mcp.workspace import Workspace
from signet_store.lock import StoreLock

if TYPE_CHECKING:
    from signet_mcp.leader.dispatch import Dispatcher

TICK_SECONDS = 0.5
# How long a slow or suspended client may take to send its request, or to take its reply.
CLIENT_SECONDS = 30.0
# How long calls that are under way may delay a shutdown. Their clients retry with the next leader.
DRAIN_SECONDS = 2.0
# How long a leader that could not open the store stays to say why.
FAILED_IDLE_SECONDS = 5.0
SPARE_THREADS = 2


class _Threads:
    """Each connection has a thread to itself, and one more always waits for the next.

    They are reused, since a new thread has to fault in its stack and DuckDB's buffers.
    """

    def __init__(self, listener: socket.socket, serve: Callable[[socket.socket], None]) -> None:
        self._listener, self._serve = listener, serve
        self._lock = threading.Lock()
        self._waiting = 0
        self._add()

    def _add(self) -> None:
        self._waiting += 1
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        while True:
            try:
                connection, _ = self._listener.accept()
            except OSError:  # Out of descriptors, which calls that finish will free.
                time.sleep(0.05)
                continue
            with self._lock:
                self._waiting -= 1
                if not self._waiting:
                    self._add()
            self._serve(connection)
            with self._lock:
                if self._waiting >= SPARE_THREADS:
                    return
                self._waiting += 1


class LeaderServer:
    def __init__(self, workspace: Workspace, lock: StoreLock) -> None:
        self._workspace = workspace
        self._lock = lock
        self._address = Address(workspace)
        self._folder = OpenWorkspace(workspace)
        self._activity = Activity()
        self._opening = threading.Lock()
        self._dispatcher: Dispatcher | None = None

    def serve(self) -> None:
        # Listening comes first: calls then queue, rather than start more candidates.
        self._listen()
        for number in (signal.SIGTERM, signal.SIGINT):
            # On a thread, as the signal may land while this one holds the event's lock.
            signal.signal(number, lambda *_: threading.Thread(target=self._stop).start())
        log.info("leading, version %s", __version__)
        try:
            self._open()
        except Exception as error:
            log.error("cannot open the store: %s", explain(error))
        while not self._activity.stopping.wait(TICK_SECONDS) and self._is_wanted():
            if not self._address.is_published():
                self._listen()
        self._step_down()

    def _stop(self) -> None:
        self._activity.stopping.set()

    def _listen(self) -> None:
        self._workspace.run.mkdir(mode=0o700, exist_ok=True)
        log_to(self._workspace.log)
        _Threads(self._address.listen(), self._serve_connection)

    def _open(self) -> "Dispatcher":
        """Tried again by each call until it works, so that a repair takes effect at once."""
        with self._opening:
            if self._dispatcher is None:
                from signet_mcp.leader.dispatch import Dispatcher

                require_not_moved(self._workspace)
                self._dispatcher = Dispatcher(self._workspace, self._activity)
            return self._dispatcher

    def _is_wanted(self) -> bool:
        limit = self._dispatcher.idle_limit() if self._dispatcher else FAILED_IDLE_SECONDS
        return self._lock.guards_folder() and self._activity.idle_seconds() < limit

    def _step_down(self) -> None:
        self._stop()
        self._folder.leave_note()
        self._address.withdraw()
        deadline = time.monotonic() + DRAIN_SECONDS
        while self._activity.is_answering and time.monotonic() < deadline:
            time.sleep(0.01)
        self._opening.acquire()  # Never released: nothing may open the store again.
        # With the workspace gone, saving would only recreate parts of it.
        if self._dispatcher and self._lock.guards_folder():
            try:
                self._dispatcher.close()
            except Exception as error:
                log.error("cannot close the store: %s", explain(error))
            log.info("stepped down")

    def _serve_connection(self, connection: socket.socket) -> None:
        with connection, suppress(OSError):
            deadline = time.monotonic() + CLIENT_SECONDS
            request = frames.receive(connection, deadline, frames.MAX_FRAME_BYTES)
            if other := other_workspace(self._workspace, request, connection):
                connection.sendall(frames.encode(self._turn_away(other)))
                return
            if not self._lock.guards_folder():
                self._stop()
            with suppress(KeyError, TypeError):  # A frame with no caller still gets its answer.
                self._activity.note_caller(request["caller"])
            if request.get("operation") == frames.ATTACH:
                self._hold(connection, request)
            elif not self._activity.stopping.is_set():
                with self._activity.request():
                    reply = frames.encode(self._answer(request))
                    connection.settimeout(CLIENT_SECONDS)
                    connection.sendall(reply)

    def _turn_away(self, other: str) -> frames.Frame:
        cause = (
            f"{other} holds the address of the leader of {self._workspace.root}, so nothing was "
            f"done. Run `signet status --workspace {other}`, then try again."
        )
        return {"error": cause, "elsewhere": True}

    def _hold(self, connection: socket.socket, request: frames.Frame) -> None:
        self._activity.attached[connection.fileno()] = request.get("caller", {})
        try:
            connection.settimeout(None)
            connection.recv(1)
        finally:
            self._activity.touch()
            del self._activity.attached[connection.fileno()]

    def _answer(self, request: frames.Frame) -> frames.Frame:
        try:
            if _is_from_newer_program(request):
                self._stop()
                return {"stepping_down": True}
            return self._open().answer(request)
        except Exception as error:
            return {"error": explain(error), "failed": True}


def _is_from_newer_program(request: frames.Frame) -> bool:
    if request.get("version") is None:
        return False
    theirs = (request["protocol"], _numbers(request["version"]))
    return theirs > (frames.PROTOCOL, _numbers(__version__))


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
