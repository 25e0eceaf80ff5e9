"""Starting a candidate that no harness can kill or stall by accident. Platform-specific."""

import os
import signal
import sys
from pathlib import Path

from signet_mcp.workspace import Workspace

# Set for a process whose parent has gone, and which has not forked since it began.
ORPHANED = "SIGNET_ORPHANED"


def start_candidate(workspace: Workspace) -> int:
    """Returns a short-lived child to reap. It runs the code installed now, not this process's."""
    # -P keeps the caller's directory, which is somebody's project, off the import path.
    command = [sys.executable, "-P", "-X", "utf8", "-m", "signet_mcp.leader", str(workspace.root)]
    silence = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_RDWR, 0) for fd in (0, 1, 2)]
    # Each request has a thread, and glibc would keep a heap of freed memory for each of them.
    environment = {"MALLOC_ARENA_MAX": "1", **os.environ, ORPHANED: "1"}
    Path(sys.executable).stat()  # The shell would not report that it is missing.
    # The shell does the fork, which is far quicker than starting Python twice.
    shell = ["/bin/sh", "-c", '"$@" &', "sh", *command]
    return os.posix_spawn(shell[0], shell, environment, file_actions=silence, setpgroup=0)


def detach() -> None:
    """Leave the caller's process tree, session, directory and pipes behind."""
    if not os.environ.pop(ORPHANED, None):
        if os.fork():
            os._exit(0)
        # On macOS, system libraries are not safe to use between a fork and an exec.
        os.execve(sys.executable, sys.orig_argv, {**os.environ, ORPHANED: "1"})
    os.setsid()
    os.closerange(3, 4096)
    os.chdir("/")
    os.umask(0o077)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def is_leader_process(pid: int) -> bool:
    """Guards against a recorded pid that now belongs to something else."""
    import subprocess

    try:
        if sys.platform == "linux":
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
        else:
            command = subprocess.check_output(["/bin/ps", "-ww", "-o", "args=", "-p", str(pid)])
    except (OSError, subprocess.CalledProcessError):
        return False
    return b"signet_mcp.leader" in command
