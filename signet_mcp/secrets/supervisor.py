"""Runs one command and outlives it just long enough to end everything that it started.

A program of its own, standard library only. Its argument is a socket to the process that wants the
command run. That socket closes however that process dies, `kill -9` included, and the command ends.
"""

import ctypes
import json
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

PR_SET_PDEATHSIG = 1
PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 1
POLL_SECONDS = 0.02


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def wait(command: subprocess.Popen[bytes], owner: socket.socket, seconds: float) -> str:
    deadline = time.monotonic() + seconds
    while command.poll() is None:
        if time.monotonic() >= deadline:
            return "timed_out"
        if select.select([owner], [], [], POLL_SECONDS)[0]:
            return "stopped"
    return "completed" if command.returncode == 0 else "failed"


def end_group(command: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
        os.killpg(command.pid, signal.SIGTERM)
        command.wait(GRACE_SECONDS)
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(command.pid, signal.SIGKILL)
        command.wait(GRACE_SECONDS)


def children() -> list[int]:
    found = []
    for stat in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((stat / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(stat.name))
    return found


def end_orphans() -> None:
    """On Linux, what left the group becomes our child as its parents die."""
    ended = True
    while ended:
        ended = False
        for pid in children():
            with suppress(ProcessLookupError, PermissionError, ChildProcessError):
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
                ended = True


def supervise(request: dict[str, Any], owner: socket.socket) -> dict[str, Any]:
    try:
        command = subprocess.Popen(
            request["command"],
            executable=request["program"],
            env=request["environment"],
            process_group=0,
            preexec_fn=lambda: prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )
    except OSError as error:
        sys.stderr.write(f"Cannot run {request['program']}: {error.strerror}.\n")
        return {"status": "failed", "exit_code": 126}
    try:
        return {"status": wait(command, owner, request["seconds"]), "exit_code": command.returncode}
    finally:
        end_group(command)
        end_orphans()


def main() -> None:
    owner = socket.socket(fileno=int(sys.argv[1]))
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: owner.shutdown(socket.SHUT_RD))
    outcome = supervise(json.loads(owner.makefile("rb").readline()), owner)
    with suppress(OSError):
        owner.sendall(json.dumps(outcome).encode())


if __name__ == "__main__":
    main()
