"""A throw-away home in which one product runs, and what its processes use."""

import contextlib
import fcntl
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from pathlib import Path

import psutil

from evals.speed.stdio import Client

QUIET = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "DO_NOT_TRACK": "1",
    "ORT_DISABLE_TELEMETRY": "1",
}
SET_INTERFACE_FLAGS = 0x8914
LOOPBACK_UP = struct.pack("16sH22x", b"lo", 0x1 | 0x8 | 0x40)
MIB = 2**20


def leave_the_network() -> None:
    """Run this program again where there is only loopback, whatever a server may try to call."""
    if os.environ.get("SPEED_BENCHMARK_ISOLATED") != "1":
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
        command = [*unshare, sys.executable, *sys.orig_argv[1:]]
        os.execvpe("unshare", command, os.environ | {"SPEED_BENCHMARK_ISOLATED": "1"})
    raise_loopback()


def raise_loopback() -> None:
    with socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, LOOPBACK_UP)


def resident_mib(pid: int) -> dict[str, float]:
    """The kernel keeps the peak, so that no moment is missed."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    kib = {line.split()[0]: int(line.split()[1]) for line in lines if line.startswith("Vm")}
    return {"rss_mib": kib["VmRSS:"] / 1024, "peak_mib": kib["VmHWM:"] / 1024}


class Sandbox:
    def __init__(self, home: Path, programs: Path, environment: dict[str, str]) -> None:
        shutil.rmtree(home, ignore_errors=True)
        home.mkdir(parents=True)
        self.home = home
        self.log = home.with_name(f"{home.name}.log")
        self.log.unlink(missing_ok=True)
        basics = {"HOME": str(home), "PATH": f"{programs}:/usr/bin:/bin", "LANG": "C.UTF-8"}
        self._environment = basics | QUIET | environment

    def spawn(self, *command: str) -> subprocess.Popen[bytes]:
        with self.log.open("ab") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            return subprocess.Popen(command, env=self._environment, cwd=self.home, **pipes)

    def connect(self, *command: str) -> Client:
        spawned = time.perf_counter()
        return Client(self.spawn(*command), spawned)

    def processes(self) -> list[psutil.Process]:
        """What was started here, detached leaders included: they all have this home."""
        return [
            process
            for process in psutil.process_iter(["environ"])
            if (process.info["environ"] or {}).get("HOME") == str(self.home)
        ]

    def cpu_seconds(self) -> float:
        total = 0.0
        for process in self.processes():
            with contextlib.suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
        return total

    def memory(self) -> dict[str, float]:
        """RSS counts a shared library once for each process; PSS shares it out."""
        usage = [process.memory_full_info() for process in self.processes()]
        return {
            "processes": len(usage),
            "rss_mib": sum(each.rss for each in usage) / MIB,
            "pss_mib": sum(each.pss for each in usage) / MIB,
        }

    def settle(self, seconds: float = 1.0) -> None:
        """Wait until background work has ended."""
        before = -1.0
        while abs((used := self.cpu_seconds()) - before) > 0.03 * seconds:
            before = used
            time.sleep(seconds)

    def end_processes(self) -> None:
        processes = self.processes()
        for end in psutil.Process.terminate, psutil.Process.kill:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    end(process)
            _, processes = psutil.wait_procs(processes, timeout=10)
