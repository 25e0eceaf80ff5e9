"""Time a sync of ten new memories at several sizes of store. docs/speed.md has the method."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evals.speed.sandbox import Sandbox
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace

ROUNDS, CHANGES = 7, 10


def machine(folder: Path) -> tuple[Sandbox, LeaderClient]:
    sandbox = Sandbox(folder, Path(sys.executable).parent, {})
    for setting in (("embedding.provider", "none"), ("sync.interval_seconds", "0")):
        sandbox.spawn("signet", "config", "set", *setting).communicate()
    sandbox.spawn("signet", "status").communicate()  # The leader starts in the sandbox's home.
    return sandbox, LeaderClient(Workspace(folder / ".agents"), "default", cwd=str(folder))


def save(client: LeaderClient, numbers: range) -> None:
    for start in range(0, len(numbers), 1000):
        records = [
            {"content": f"Service {n} keeps its queue on host {n * 7919}", "scope": "global"}
            for n in numbers[start : start + 1000]
        ]
        client.call("memory_import", {"records": records}, timeout=600)


def timed_sync(sandbox: Sandbox, client: LeaderClient, **arguments: str) -> dict:
    sandbox.settle(0.3)
    began, cpu = time.perf_counter(), sandbox.cpu_seconds()
    result = client.call("sync", arguments, timeout=3600).result
    return {
        "moved": result["pushed"] + result["pulled"],
        "ms": (time.perf_counter() - began) * 1000,
        "cpu_ms": (sandbox.cpu_seconds() - cpu) * 1000,
    }


def measure(size: int, folder: Path) -> dict:
    subprocess.run(["git", "init", "-q", "--bare", folder / "remote"], check=True)
    sender, receiver = machine(folder / "a"), machine(folder / "b")
    try:
        save(sender[1], range(size))
        first = [timed_sync(*each, remote=str(folder / "remote")) for each in (sender, receiver)]
        rounds = []
        for start in range(size, size + ROUNDS * CHANGES, CHANGES):
            save(sender[1], range(start, start + CHANGES))
            rounds.append([timed_sync(*each) for each in (sender, receiver, receiver)])
    finally:
        for sandbox, _ in (sender, receiver):
            sandbox.end_processes()
    medians = {
        name: {key: round(statistics.median(each[key] for each in runs)) for key in runs[0]}
        for name, runs in zip(("push", "pull", "nothing"), zip(*rounds, strict=True), strict=True)
    }
    return {"memories": size, "first_push": first[0], "first_pull": first[1], **medians}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2_000, 20_000])
    for size in parser.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            print(json.dumps(measure(size, Path(folder)) | {"load": os.getloadavg()[0]}))


if __name__ == "__main__":
    main()
