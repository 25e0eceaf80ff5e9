"""Run a command with an empty /tmp and home, and no network but loopback. Linux only.

    python -m tests.live.sandbox PROGRAMS COMMAND...

Only this checkout, its Python, the model cache and the folder PROGRAMS stay visible in those two
places. Whatever the command leaves running ends with it.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

UNSHARE = ["unshare", "--map-root-user", "--net", "--mount-proc", "--pid", "--kill-child"]
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def needed(programs):
    cache = os.environ.get("HF_HOME", ".cache/huggingface")
    paths = [".", sys.prefix, sys.base_prefix, *sys.path, cache, programs, f"{programs}/bin/node"]
    real = (Path(path).resolve() for path in paths)
    return sorted({path.parent if path.is_file() else path for path in real if path.exists()})


def hide(folders, keep):
    handles = {path: os.open(path, os.O_RDONLY) for path in keep}
    for folder in folders:
        subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], check=True)
    for path, handle in handles.items():
        if not path.exists():
            path.mkdir(parents=True)
            bind = ["mount", "--no-canonicalize", "--rbind", f"/proc/self/fd/{handle}", path]
            subprocess.run(bind, check=True, pass_fds=[handle])


def main(programs, *command):
    if os.getpid() != 1:
        os.execvp("unshare", [*UNSHARE, sys.executable, "-m", __spec__.name, programs, *command])
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH14x", b"lo", IFF_UP))
    checkout = Path.cwd()
    hide(filter(Path.is_dir, [Path.home(), Path("/tmp")]), needed(programs))
    environment = os.environ | {"SIGNET_TEST_HARNESSES": programs, "TMPDIR": "/tmp"}
    child = subprocess.Popen(command, cwd=checkout, env=environment)
    while (ended := os.wait())[0] != child.pid:  # As process 1, this one inherits every orphan.
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
