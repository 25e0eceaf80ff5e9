"""Time hooks and a server's opening, as whole processes. Exits 1 if a goal is missed."""

import argparse
import compileall
import json
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import signet_mcp
import signet_store
import signet_sync
from evals.speed.corpus import Corpus
from evals.speed.sandbox import leave_the_network
from evals.speed.signet import Signet
from evals.speed.stdio import ServerFailed
from signet_mcp.settings import EmbeddingSettings

# Each as a multiple of the baseline.
GOALS = {"prompt, any": 2.5, "prompt, injecting": 2.5, "serve to tools/list": 4.0}
TURNS_PER_SESSION = 10

Measure = Callable[[int], float]


def timed(signet: Signet, *command: str, stdin: bytes = b"") -> tuple[float, bytes]:
    start = time.perf_counter()
    output, _ = signet.sandbox.spawn(*command).communicate(stdin)
    return time.perf_counter() - start, output


def baseline(signet: Signet) -> float:
    return timed(signet, sys.executable, "-c", "import json, socket")[0]


def run_hook(signet: Signet, event: str, session: str, prompt: str = "") -> tuple[float, bytes]:
    payload = json.dumps({"session_id": session, "prompt": prompt}).encode()
    return timed(signet, "signet", "hook", event, "--harness=codex", stdin=payload)


def hook(signet: Signet, event: str, session: str, prompt: str = "", must: bool = False) -> float:
    """With `must`, a hook that was quick because it gave nothing is an error."""
    seconds, output = run_hook(signet, event, session, prompt)
    if b"egraded" in output or (must and b"signet-memory" not in output):
        raise ServerFailed(f"{event} gave {output[:300]!r}")
    return seconds


def warm_hooks(signet: Signet, corpus: Corpus) -> dict[str, Measure]:
    def question(turn: int) -> float:
        text = corpus.questions[turn % len(corpus.questions)]
        return hook(signet, "user-prompt-submit", f"any-{turn // TURNS_PER_SESSION}", text)

    def matching(turn: int) -> float:
        return hook(signet, "user-prompt-submit", f"match-{turn}", corpus.texts[turn], must=True)

    return {
        "prompt, any": question,
        "prompt, injecting": matching,
        "session start": lambda turn: hook(signet, "session-start", f"start-{turn}", must=True),
        "turn end": lambda turn: hook(signet, "checkpoint", f"start-{turn}"),
    }


def cold_starts(signet: Signet) -> dict[str, Measure]:
    def serve(turn: int) -> float:
        seconds = signet.connect().seconds_to_list_tools
        signet.sandbox.end_processes()
        return seconds

    def start(turn: int) -> float:
        seconds, output = run_hook(signet, "session-start", f"cold-{turn}")
        if b"memory is degraded" in output:
            print(f"A session start with no leader gave up after {seconds:.1f} s.")
        signet.stop()
        return seconds

    signet.stop()
    return {"serve to tools/list": serve, "session start, no leader": start}


def report(signet: Signet, name: str, measure: Measure, runs: int) -> bool:
    """Each run is paired with a run of the baseline, so that both meet the same load."""
    bare, ours = zip(*((baseline(signet), measure(turn)) for turn in range(runs)), strict=True)
    median, floor = statistics.median(ours), statistics.median(bare)
    goal = GOALS.get(name)
    is_met = goal is None or median / floor <= goal
    verdict = "" if goal is None else f", at most {goal}: {'met' if is_met else 'MISSED'}"
    print(f"{name:26} {spread(ours)}, {median / floor:.2f} times {floor * 1000:.1f} ms{verdict}")
    return is_met


def report_saves(signet: Signet, corpus: Corpus, runs: int) -> None:
    """Only a global save has MEMORY.md written again, and the pauses give that its chance."""
    client, texts = signet.connect(), iter(corpus.spare)
    times: dict[str, list[float]] = {"project": [], "global": []}
    for scope in [*times] * 4:
        for _ in range(runs):
            saved = client.call("memory_store", {"content": next(texts), "scope": scope})
            times[scope].append(signet.checked(saved).seconds)
            time.sleep(0.03)
    for scope, seconds in times.items():
        print(f"{f'save, {scope}':26} {spread(seconds)}")


def spread(seconds: Sequence[float]) -> str:
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(seconds) * 1000:6.1f} ms, p95 {p95 * 1000:6.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.startup", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with LongMemEval-S")
    parser.add_argument("--work", type=Path, default=".cache/speed", help="for filled stores")
    parser.add_argument("--rows", type=int, default=1000, help="the size of the store")
    parser.add_argument("--runs", type=int, default=60, help="of each warm measure")
    arguments = parser.parse_args()
    leave_the_network()
    for package in (signet_mcp, signet_store, signet_sync):
        compileall.compile_dir(package.__path__[0], quiet=1)  # As an install has it.
    corpus, runs = Corpus.read(arguments.data), arguments.runs
    with Signet(arguments.rows, arguments.work.resolve(), EmbeddingSettings()) as signet:
        signet.prepare(corpus)
        signet.warm_up(signet.connect(), corpus)
        met = [report(signet, *each, runs) for each in warm_hooks(signet, corpus).items()]
        report_saves(signet, corpus, runs)
        met += [report(signet, *each, max(runs // 5, 2)) for each in cold_starts(signet).items()]
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
