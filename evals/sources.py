"""What a large source costs the leader, and whether it answers meanwhile. Linux only.

    python -m evals.sources --files 2000 20000 --commits 5000 50000

There is no embedding model: it works a passage at a time, and would hide everything else.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from evals.growth_of_calls import WORDS, prose, spent_once_idle
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace

SIGNET = str(Path(sys.executable).parent / "signet")
PROBE_SECONDS = 2
FACT = "The billing service keeps its invoices in PostgreSQL."


def files(folder, count):
    for number in range(count):
        (path := folder / str(number // 100) / f"{number}.md").parent.mkdir(exist_ok=True)
        path.write_text(f"# {random.choice(WORDS)}\n\n{prose(300)}\n")
    return str(folder)


def commits(folder, count):
    def commit(number):
        message = prose(200)
        author = f"Author {number % 50} <a@example.com> {1_600_000_000 + 60 * number} +0000"
        return f"commit refs/heads/main\ncommitter {author}\ndata {len(message)}\n{message}\n"

    subprocess.run(["git", "init", "--quiet", folder], check=True)
    stream = "".join(map(commit, range(count))).encode()
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input=stream, check=True)
    return f"git:{folder}"


def probe(leader, folder, number):
    """Whether a search, and then a prompt hook, gave the saved fact."""
    hits = leader.call("memory_search", {"query": "billing invoices"}).result["hits"]
    event = {"session_id": str(number), "cwd": str(folder), "prompt": f"Is it so? {FACT}"}
    hook = [SIGNET, "hook", "user-prompt-submit", "--harness", "claude-code"]
    said = subprocess.run(hook, input=json.dumps(event), capture_output=True, text=True).stdout
    return bool(hits), "PostgreSQL" in said


def measure(make, count, home):
    (folder := home / "source").mkdir()
    location, workspace = make(folder, count), Workspace(home / "workspace")
    os.environ.update(HOME=str(home), SIGNET_WORKSPACE=str(workspace.root))
    workspace.create()
    workspace.settings_file.write_text('embedding.provider = "none"\n')
    leader = LeaderClient(workspace, "default", cwd=str(folder))
    try:
        leader.call("memory_store", {"content": FACT})
        probe(leader, folder, -1)
        pid = leader.call("status").result["leader"]["pid"]
        before, probes = spent_once_idle(pid), []
        adding = [SIGNET, "source", "add", location]
        with subprocess.Popen(adding, cwd=folder, stdout=subprocess.DEVNULL):
            while not any("read_at" in s for s in leader.call("source_list").result["sources"]):
                probes.append(probe(leader, folder, len(probes)))
                time.sleep(PROBE_SECONDS)
        read = spent_once_idle(pid)
        status = Path(f"/proc/{pid}/status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
        leader.call("source_sync", {"source": location}, timeout=600)
        again = spent_once_idle(pid)
        git = sum(psutil.Process(pid).cpu_times()[2:4])
        stop_leader(workspace)
        size = sum(each.stat().st_size for each in workspace.root.rglob("*") if each.is_file())
    finally:
        stop_leader(workspace)
    searches, hooks = (sum(column) for column in zip(*probes, strict=True))
    print(
        f"| {count:,} {make.__name__} | {read - before:.1f} | {again - read:.2f} | {git:.1f} "
        f"| {peak} | {size / 1e6:.1f} | {searches} of {len(probes)} | {hooks} of {len(probes)} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[2000, 20000])
    parser.add_argument("--commits", type=int, nargs="*", default=[5000, 50000])
    options = parser.parse_args()
    random.seed(1)
    print(
        "| Source | First read, s | No change, s | Git, s | Peak MiB | Workspace MB | Searches "
        f"answered | Hooks answered |\n{'|---' * 8}|"
    )
    for make, counts in ((files, options.files), (commits, options.commits)):
        for count in counts:
            with tempfile.TemporaryDirectory() as home:
                measure(make, count, Path(home).resolve())


if __name__ == "__main__":
    main()
