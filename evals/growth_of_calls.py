"""What a leader spends on one usual input, and on one ten times as large. Linux only.

    python -m evals.growth_of_calls

Times are the leader's processor time until it is idle again, so keyword indexing is included.
There is no embedding model: it works a passage at a time, and would hide everything else.
"""

import json
import os
import random
import tempfile
import time
from pathlib import Path

from signet_mcp.features.capture.client import import_sources, sources_at
from signet_mcp.features.sources.client import sync_sources
from signet_mcp.features.transfer.import_client import send_all
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace
from signet_sync.imports.rows import Row

chance = random.Random(1)
WORDS = ["".join(chance.choices("aeioubdgklmnprst", k=6)) for _ in range(5000)]


def prose(characters):
    sentences = (" ".join(chance.choices(WORDS, k=14)) for _ in range(characters // 100))
    return ".\n\n".join(sentences)


def memory(leader, folder, size):
    leader.call("memory_store", {"content": prose(size)}, timeout=600)


def query(leader, folder, size):
    for _ in range(10):
        leader.call("memory_search", {"query": prose(size)}, timeout=600)


def memories(leader, folder, size):
    rows = (Row(f"line {n}", {"content": prose(100)}) for n in range(size))
    send_all(leader, "memory_import", rows, False, lambda _: None)


def projects(leader, folder, size):
    records = ({"content": prose(100), "project": f"project-{size}-{n}"} for n in range(size))
    send_all(leader, "memory_import", (Row("", each) for each in records), False, lambda _: None)


def turns(leader, folder, size):
    messages = [{"role": "user", "content": prose(200)} for _ in range(size)]
    (path := folder / f"{size}.jsonl").write_text(
        json.dumps({"session_key": str(size), "messages": messages})
    )
    import_sources(leader, sources_at([path]))


def document(leader, folder, size):
    (path := folder / f"{size}.md").write_text(prose(size))
    leader.call("source_add", {"path": str(path)})
    sync_sources(leader, [str(path)], lambda _: None)


CALLS = {
    "A memory (characters)": (memory, 100_000),
    "Ten queries (characters each)": (query, 6_400),
    "An import (memories)": (memories, 200),
    "An import (projects, a memory in each)": (projects, 200),
    "A transcript (turns)": (turns, 1_000),
    "A document (characters)": (document, 200_000),
}


def spent_once_idle(pid):
    before, now = -1.0, 0.0
    while now != before:
        time.sleep(1)
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        before, now = now, (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
    return now


def report(leader, folder):
    pid = leader.call("status").result["leader"]["pid"]
    print("| Input | Usual size | Usual (s) | Ten times (s) | Ratio |\n|---|---|---|---|---|")
    for name, (call, usual) in CALLS.items():
        totals = []
        for size in (usual // 20, usual, 10 * usual):  # The first only loads the code.
            call(leader, folder, size)
            totals.append(spent_once_idle(pid))
        small, large = totals[1] - totals[0], totals[2] - totals[1]
        print(f"| {name} | {usual:,} | {small:.2f} | {large:.2f} | {large / small:.0f} |")


def main():
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder) / "workspace")
        workspace.create()
        settings = 'embedding.provider = "none"\ndreaming.background = false\n'
        workspace.settings_file.write_text(settings)
        try:
            report(LeaderClient(workspace, "default", cwd=folder), Path(folder))
        finally:
            stop_leader(workspace)


if __name__ == "__main__":
    main()
