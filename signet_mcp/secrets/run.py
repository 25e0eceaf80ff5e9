"""One supervised command, whose output is redacted as it arrives."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal

from pydantic import BaseModel

from signet_mcp.secrets.redaction import Redactor

SUPERVISOR = Path(__file__).with_name("supervisor.py")
DRAIN_SECONDS = 5

Sink = Callable[[bytes], None]


@dataclass(frozen=True)
class Launch:
    program: Path
    command: Sequence[str]
    environment: Mapping[str, str] = field(repr=False)
    redacted: Mapping[str, str] = field(repr=False)


class CommandOutcome(BaseModel):
    status: Literal["completed", "failed", "timed_out", "stopped"]
    exit_code: int | None = None


class Run:
    def __init__(
        self,
        launch: Launch,
        seconds: float,
        stdout: Sink,
        stderr: Sink,
        *,
        stdin: int | None,
        folder: Path | None = None,
    ) -> None:
        """`stdin` is a file descriptor, or None to share this process's."""
        self._report = b""
        self._lifeline, theirs = socket.socketpair()
        with theirs:
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", "-Xutf8", SUPERVISOR, str(theirs.fileno())],
                cwd=folder,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # A signal to the server's whole group must spare it.
            )
        self._lifeline.sendall(_request(launch, seconds))
        self._pumps = [
            threading.Thread(target=_pump, args=(pipe, launch, sink), daemon=True)
            for pipe, sink in ((self._supervisor.stdout, stdout), (self._supervisor.stderr, stderr))
        ]
        for pump in self._pumps:
            pump.start()

    def stop(self) -> None:
        with suppress(OSError):  # It has already ended.
            self._lifeline.shutdown(socket.SHUT_WR)

    def wait(self, drain_seconds: float | None = DRAIN_SECONDS) -> CommandOutcome:
        """Return once the command and all that it started have ended."""
        self._supervisor.wait()
        with self._lifeline, suppress(OSError):
            self._report = self._lifeline.recv(4096)
        for pump in self._pumps:
            pump.join(drain_seconds)  # A process that we may not signal can hold a pipe open.
        return CommandOutcome.model_validate_json(self._report or '{"status": "stopped"}')


def locate(named: str) -> Path | None:
    """Relative PATH entries are skipped, so a project's own `gh` cannot pass for the real one.

    A link keeps its own name, because multi-call programs such as busybox act on it.
    """
    found = shutil.which(named, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))
    return Path(found).parent.resolve() / Path(found).name if found else None


def _request(launch: Launch, seconds: float) -> bytes:
    request = {
        "program": str(launch.program),
        "command": list(launch.command),
        "environment": dict(launch.environment),
        "seconds": seconds,
    }
    return json.dumps(request).encode() + b"\n"


def _pump(pipe: IO[bytes], launch: Launch, sink: Sink) -> None:
    redactor = Redactor(launch.redacted)
    with pipe, suppress(BrokenPipeError):  # Closing our end passes a reader's exit along.
        while chunk := os.read(pipe.fileno(), 65536):
            sink(redactor.feed(chunk))
        sink(redactor.finish())
