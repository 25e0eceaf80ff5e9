"""How many requests a GitHub repository costs, with a real leader and the tests' loopback mock.

python -m evals.github --posts 1000 10000
"""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from evals.growth_of_calls import prose
from evals.sources import FACT, PROBE_SECONDS, SIGNET
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.stop import stop_leader
from signet_mcp.workspace import Workspace
from tests.sources.github_mock import TOKEN, GitHub, fill


def measure(count, home, github):
    fill(github, count, text=lambda: prose(300))
    workspace = Workspace(home / "workspace")
    os.environ.update(
        HOME=str(home), SIGNET_WORKSPACE=str(workspace.root), GH_ENTERPRISE_TOKEN=TOKEN
    )
    workspace.create()
    workspace.settings_file.write_text(
        'embedding.provider = "none"\nsources.poll_seconds = 86400\n'
    )
    leader = LeaderClient(workspace, "default", cwd=str(home))
    quietly = {"cwd": home, "stderr": subprocess.DEVNULL}  # Or progress would break the table.

    def source():
        return next(iter(leader.call("source_list").result["sources"]), {})

    def cost():
        """Of the walk that has just ended, which must have left every post stored."""
        assert source()["files"] == len(github.posts) and "incomplete" not in source()
        statuses = [each.status for each in github.seen]
        github.seen.clear()
        return f"{len(statuses)} ({len(statuses) - statuses.count(304)})"

    def sync(*flags):
        said = subprocess.check_output([SIGNET, "source", "sync", "--json", *flags], **quietly)
        assert not json.loads(said)["failed"]
        return cost()

    try:
        leader.call("memory_store", {"content": FACT})
        adding = [SIGNET, "source", "add", "github:acme/app", "--global", "--api-url", github.url]
        found = []
        with subprocess.Popen(adding, stdout=subprocess.DEVNULL, **quietly) as command:
            while "read_at" not in source() and not command.poll():
                hits = leader.call("memory_search", {"query": "billing invoices"}).result["hits"]
                found.append(any(hit["content"] == FACT for hit in hits))
                time.sleep(PROBE_SECONDS)
        costs = [cost(), sync()]
        fill(github, 20, random.Random(2))
        costs += [sync(), sync("--full")]
    finally:
        stop_leader(workspace)
    print(f"| {count:,} | {' | '.join(costs)} | {sum(found)} of {len(found)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, nargs="*", default=[1000, 10000])
    random.seed(1)
    counts = parser.parse_args().posts
    print("| Posts | First read | No change | 20 new posts | Whole walk | Searches answered |")
    print(f"{'|---' * 6}|")
    for count in counts:
        with tempfile.TemporaryDirectory() as home, GitHub() as github:
            measure(count, Path(home).resolve(), github)


if __name__ == "__main__":
    main()
