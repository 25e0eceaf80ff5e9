"""Many clients on one `signet serve --http`, beside a lone one. Exits 1 if the goal is missed.

Each client has a token of its own, and makes one MCP call at a random moment in every second.
A call is timed from that moment, so one that waits behind its client's last is not let off.
After the goal's 20 clients, more are added until the leader no longer holds them.
"""

import argparse
import http.client
import json
import os
import random
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np

from evals.speed.corpus import Corpus
from evals.speed.sandbox import leave_the_network
from evals.speed.signet import Signet
from evals.speed.synthetic import Multiplied
from signet_mcp.settings import EmbeddingSettings
from signet_mcp.transport.client import LeaderClient
from signet_mcp.transport.remote import new_token, token_hash
from signet_mcp.workspace import DEFAULT_AGENT

SAVE_EVERY = 5  # The other calls are searches.
GOAL_CLIENTS, GOAL_RATIO = 20, 3
# A number of clients is held if no call fails, and 95 searches in 100 take no longer than this.
HELD_MS = 250
MORE_CLIENTS = (40, 60, 80, 120, 160, 240)
# A client that is this far behind drops its call, which counts as an error.
LATE_SECONDS, DROPPED = 5, "dropped: too far behind"
HEADING = (
    "| Clients | Calls | Errors | Search p50 / p95, ms | p95 against one client "
    "| Save p50 / p95, ms | CPU a call, ms | RSS, MiB | Load average |\n" + "|---" * 9 + "|"
)
ROW = (
    "| {clients} | {calls:,} | {errors} | {search_p50_ms} / {search_p95_ms} | {p95_ratio} "
    "| {save_p50_ms} / {save_p95_ms} | {cpu_ms_a_call} | {rss_mib} | {load_average} |"
)


class Timed(NamedTuple):
    tool: str
    ms: float
    error: str | None


class HttpClient:
    def __init__(self, url: str, token: str) -> None:
        self._connection = http.client.HTTPConnection(url.split("/")[2], timeout=60)
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2025-11-25",
        }

    def call(self, tool: str, arguments: dict) -> str | None:
        """What went wrong. A search that is short of hits, or did without vectors, has failed."""
        params = {"name": tool, "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        try:
            self._connection.request("POST", "/mcp", body.encode(), self._headers)
            text = self._connection.getresponse().read().decode()
            result = json.loads(text)["result"]["structuredContent"]
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            return repr(error)
        except (KeyError, ValueError):
            return text[:200]
        if tool != "memory_search":
            return None
        # A save is embedded a moment later, and a search in between says so.
        is_whole = result["hits"] and set(result["degraded"]) <= {"vectors_pending"}
        return None if is_whole else f"{len(result['hits'])} hits, degraded: {result['degraded']}"


def run_client(
    client: HttpClient, seed: int, start: float, seconds: int, corpus: Corpus, texts: Iterator[str]
) -> list[Timed]:
    chance, calls = random.Random(f"{seed} {seconds}"), []
    for second in range(seconds):
        if (second + seed) % SAVE_EVERY:
            tool, arguments = "memory_search", {"query": chance.choice(corpus.questions)}
        else:
            tool, arguments = "memory_store", {"content": next(texts), "project": "shop"}
        due = start + second + chance.random()
        time.sleep(max(due - time.perf_counter(), 0))
        is_late = time.perf_counter() - due > LATE_SECONDS
        error = DROPPED if is_late else client.call(tool, arguments)
        calls.append(Timed(tool, (time.perf_counter() - due) * 1000, error))
    return calls


def measure(
    signet: Signet, clients: list[HttpClient], seconds: int, corpus: Corpus, texts: Iterator[str]
) -> dict:
    signet.sandbox.settle()
    used, start = signet.sandbox.cpu_seconds(), time.perf_counter() + 0.2
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [
            pool.submit(run_client, client, seed, start, seconds, corpus, texts)
            for seed, client in enumerate(clients)
        ]
    calls = [call for each in running for call in each.result()]
    figures: dict = {"clients": len(clients), "calls": len(calls)}
    for name, tool in (("search", "memory_search"), ("save", "memory_store")):
        times = [call.ms for call in calls if call.tool == tool]
        figures |= {f"{name}_p{p}_ms": round(np.percentile(times, p), 1) for p in (50, 95)}
    errors = [call.error for call in calls if call.error]
    sent = len(calls) - errors.count(DROPPED)
    return figures | {
        "errors": len(errors),
        "first_error": next(iter(errors), None),
        "cpu_ms_a_call": round((signet.sandbox.cpu_seconds() - used) * 1000 / sent, 1),
        "rss_mib": round(signet.sandbox.memory()["rss_mib"]),
        "load_average": round(os.getloadavg()[0], 1),
    }


def connect(signet: Signet, url: str, name: str) -> HttpClient:
    """As the agent that filled the store, with no project: each search ranks every row."""
    token, leader = new_token(), LeaderClient(signet.workspace, DEFAULT_AGENT)
    leader.call("token_create", {"name": name, "agent": DEFAULT_AGENT, "hash": token_hash(token)})
    return HttpClient(url, token)


def main() -> bool:
    parser = argparse.ArgumentParser("python -m evals.team", description=__doc__)
    add = parser.add_argument
    add("--data", type=Path, required=True, help="the folder that holds LongMemEval-S")
    add("--work", type=Path, default=".cache/speed", help="filled stores are kept here")
    add("--rows", type=int, default=100_000)
    add("--synthetic", action="store_true", help="the store that evals.speed multiplies")
    add("--seconds", type=int, default=30, help="for 20 clients; twice for one, a third for more")
    add("--output", type=Path, help="a JSON file for the figures")
    arguments = parser.parse_args()
    leave_the_network()
    corpus, seconds = Corpus.read(arguments.data), arguments.seconds
    steps = {1: seconds * 2, GOAL_CLIENTS: seconds, **dict.fromkeys(MORE_CLIENTS, seconds // 3)}
    texts, clients, runs = iter(corpus.spare), [], []
    print(HEADING)
    rows, work = arguments.rows, arguments.work.resolve()
    signet = (
        Multiplied(rows, work) if arguments.synthetic else Signet(rows, work, EmbeddingSettings())
    )
    with signet:
        signet.prepare(corpus)
        signet.wait_until_embedded()  # Starts the leader, in the sandbox's home.
        server = signet.sandbox.spawn("signet", "serve", "--http", "127.0.0.1:0")
        url = server.stdout.readline().decode().strip()
        for count, length in steps.items():
            while len(clients) < count:
                clients.append(connect(signet, url, f"client-{len(clients)}"))
                clients[-1].call("memory_search", {"query": corpus.questions[-1]})
            runs.append(run := measure(signet, clients, length, corpus, texts))
            run["p95_ratio"] = round(run["search_p95_ms"] / runs[0]["search_p95_ms"], 2)
            run["held"] = bool(not run["errors"] and run["search_p95_ms"] <= HELD_MS)
            print(ROW.format(**run), flush=True)
            if count >= GOAL_CLIENTS and not run["held"]:
                break
    for run in (each for each in runs if each["errors"]):
        print(f"The first error with {run['clients']} clients: {run['first_error']}")
    if arguments.output:
        figures = {"store": str(signet), "cores": os.cpu_count(), "runs": runs}
        arguments.output.write_text(json.dumps(figures, indent=1) + "\n")
    lone, goal = runs[:2]
    is_met = not (lone["errors"] or goal["errors"]) and goal["p95_ratio"] <= GOAL_RATIO
    held = max((run["clients"] for run in runs if run["held"]), default=0)
    print(f"\nThe goal is {'met' if is_met else 'missed'}. The most clients held: {held}.")
    return is_met


if __name__ == "__main__":
    sys.exit(not main())
