"""Time `signet import transcripts` until the last turn is found. docs/speed.md has the method."""

import argparse
import json
import os
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path

import psutil

from evals.speed.corpus import lines_of, read_records
from evals.speed.sandbox import Sandbox, resident_mib
from signet_mcp.embedding.download import is_downloaded
from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.settings import EmbeddingSettings
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import Workspace

GOAL_SECONDS = 60
SESSION_TURNS = 20
LAST_WORDS = "The zyzzyva closes this transcript."
SEARCH_PAUSE_SECONDS = 1.0


def whole_turns(data: Path) -> Iterator[str]:
    for record in read_records(data):
        yield from (turn["content"] for turns in record["haystack_sessions"] for turn in turns)


def single_lines(data: Path) -> Iterator[str]:
    return (line for record in read_records(data) for line in lines_of(record))


def neutral_session(number: int, texts: list[str]) -> str:
    roles = cycle(("user", "assistant"))
    messages = [{"role": next(roles), "content": text} for text in texts]
    return json.dumps({"session_key": f"s{number}", "messages": messages}) + "\n"


def native_session(number: int, texts: list[str]) -> str:
    """Claude Code's rows: each message comes with a tool call, its output and a request blob."""
    source, rows = Path(json.decoder.__file__).read_text()[:3000], []
    for role, text in zip(cycle(("user", "assistant")), texts):
        call = {"type": "tool_use", "name": "Read", "input": {"file_path": f"{len(text)}.py"}}
        rows += [
            {"type": role, "message": {"content": text}},
            {"type": "api-request-blob", "message": {"role": role, "content": text}},
            {"type": "assistant", "message": {"content": [call]}},
            {
                "type": "user",
                "message": {"content": [{"type": "tool_result", "content": source}]},
                "toolUseResult": source,
            },
        ]
    common = {"sessionId": f"s{number}", "cwd": "/code/app", "timestamp": "2026-03-01T09:00:00Z"}
    return "".join(json.dumps(row | common | {"uuid": str(uuid.uuid4())}) + "\n" for row in rows)


CASES = {
    "native": (native_session, whole_turns),
    "conversation": (neutral_session, whole_turns),
    "short-turns": (neutral_session, single_lines),
}


def write_case(case: str, data: Path, folder: Path, size: int) -> None:
    """A file for each native session; one file for all the neutral ones."""
    session, source = CASES[case]
    texts = (text for _ in count() for text in source(data))
    folder.mkdir()
    for number in count():
        said = list(islice(texts, SESSION_TURNS)) if size > 0 else [LAST_WORDS]
        with (folder / f"{number if case == 'native' else 0:06}.jsonl").open("a") as file:
            size -= file.write(session(number, said))
        if said == [LAST_WORDS]:
            return


def timed_import(sandbox: Sandbox, folder: Path) -> dict:
    """Import through the command, and search all the while as another harness would."""
    client = LeaderClient(Workspace(sandbox.home / ".agents"), "default", cwd=str(sandbox.home))
    status = json.load(sandbox.spawn("signet", "status", "--json").stdout)
    leader = psutil.Process(status["leader"]["pid"])
    began, cpu, waits = time.perf_counter(), sum(leader.cpu_times()[:2]), []
    command = sandbox.spawn("signet", "import", "transcripts", str(folder), "--json")
    while command.poll() is None:
        time.sleep(SEARCH_PAUSE_SECONDS)
        asked = time.perf_counter()
        client.call("memory_search", {"query": "a recipe for dinner", "all_projects": True})
        waits.append(1000 * (time.perf_counter() - asked))
    hits = client.call("memory_search", {"query": "zyzzyva", "all_projects": True}).result["hits"]
    if LAST_WORDS not in [hit["content"] for hit in hits]:
        sys.exit(f"The last turn was not found: {sandbox.log.read_text()}")
    return {
        "new_turns": json.load(command.stdout)["turns"],
        "seconds": round(time.perf_counter() - began, 1),
        "leader_cpu_seconds": round(sum(leader.cpu_times()[:2]) - cpu, 1),
        "peak_rss_mib": round(resident_mib(leader.pid)["peak_mib"]),
        "search_median_ms": round(statistics.median(waits)),
        "search_slowest_ms": round(max(waits)),
        "load_average": round(os.getloadavg()[0], 1),
    }


def measure(case: str, data: Path, megabytes: int) -> dict:
    environment = {"HF_HUB_CACHE": str(hub_cache(EmbeddingSettings()))}
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work) / "transcripts"
        write_case(case, data, folder, megabytes * 10**6)
        sandbox = Sandbox(Path(work) / "home", Path(sys.executable).parent, environment)
        try:
            first, again = timed_import(sandbox, folder), timed_import(sandbox, folder)
        finally:
            sandbox.end_processes()
    return first | {"again_seconds": again["seconds"], "again_new_turns": again["new_turns"]}


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.capture", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with LongMemEval-S")
    parser.add_argument("--megabytes", type=int, default=100)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    arguments = parser.parse_args()
    if not is_downloaded(EmbeddingSettings()):
        sys.exit("The embedding model is missing. Run `signet setup` first.")
    slowest = 0.0
    for case in arguments.cases:
        result = measure(case, arguments.data, arguments.megabytes)
        print(json.dumps({"case": case, **result}), flush=True)
        slowest = max(slowest, result["seconds"])
    sys.exit(slowest > GOAL_SECONDS)


if __name__ == "__main__":
    main()
