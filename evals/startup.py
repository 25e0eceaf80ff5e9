"""Time hooks and a server's opening, as whole processes. Exits 1 if a goal is missed."""

import argparse
import compileall
import json
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import signet_mcp
import signet_store
import signet_sync
from evals.speed.corpus import Corpus
from evals.speed.sandbox import Sandbox, leave_the_network
from evals.speed.signet import Signet
from evals.speed.stdio import ServerFailed
from signet_mcp import prefilter
from signet_mcp.settings import EmbeddingSettings

# Each as a multiple of the baseline.
GOALS = {"prompt, any": 2.5, "prompt, injecting": 2.5, "serve to tools/list": 4.0}
PRE_TOOL_GOAL = 1.5  # Of a bare Python's processor time.
TURNS_PER_SESSION = 10
TOOL_CALL = {
    "session_id": "usual",
    "hook_event_name": "PreToolUse",
    "tool_name": "Bash",
    "tool_input": {"command": "git status --short", "description": "List the changed files"},
}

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


def report_pre_tool(programs: Path, runs: int) -> bool:
    """The usual tool call, which none of 20 rules is about. It needs no leader, and so no store."""
    with tempfile.TemporaryDirectory() as folder:
        sandbox = Sandbox(Path(folder) / "home", programs, {})
        words = Path(prefilter.path_of(str(sandbox.home / ".agents"), "pre-tool"))
        words.parent.mkdir(parents=True)
        words.write_text("".join(f"install {letter}pm\n" for letter in "abcdefghijklmnopqrst"))
        commands = ("python", "-c", "pass"), ("signet", "hook", "pre-tool", "--harness=codex")
        pairs = [[processor_time(sandbox, *each) for each in commands] for _ in range(runs)]
        sandbox.end_processes()
    bare, ours = zip(*pairs, strict=True)
    floor = statistics.median(bare)
    ratio = statistics.median(ours) / floor
    verdict = f"at most {PRE_TOOL_GOAL}: {'met' if ratio <= PRE_TOOL_GOAL else 'MISSED'}"
    print(f"{'pre-tool, CPU':26} {spread(ours)}, {ratio:.2f} times {floor * 1e3:.1f} ms, {verdict}")
    return ratio <= PRE_TOOL_GOAL


def processor_time(sandbox: Sandbox, *command: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    process = sandbox.spawn(*command)
    output, _ = process.communicate(json.dumps(TOOL_CALL).encode())
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode or output:
        raise ServerFailed(f"{command} exited {process.returncode} and gave {output[:300]!r}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def spread(seconds: Sequence[float]) -> str:
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(seconds) * 1000:6.1f} ms, p95 {p95 * 1000:6.1f} ms"


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.startup", description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--data", type=Path, help="the folder with LongMemEval-S")
    what.add_argument("--pre-tool", type=Path, metavar="BIN", help="only that hook, of an install")
    parser.add_argument("--work", type=Path, default=".cache/speed", help="for filled stores")
    parser.add_argument("--rows", type=int, default=1000, help="the size of the store")
    parser.add_argument("--runs", type=int, default=60, help="of each warm measure")
    arguments = parser.parse_args()
    leave_the_network()
    if arguments.pre_tool:
        sys.exit(0 if report_pre_tool(arguments.pre_tool.absolute(), arguments.runs) else 1)
    for package in (signet_mcp, signet_store, signet_sync):
        compileall.compile_dir(package.__path__[0], quiet=1)  # As an install has it.
    corpus, runs = Corpus.read(arguments.data), arguments.runs
    with Signet(arguments.rows, arguments.work.resolve(), EmbeddingSettings()) as signet:
        signet.prepare(corpus)
        signet.warm_up(signet.connect(), corpus)
        met = [report(signet, *each, runs) for each in warm_hooks(signet, corpus).items()]
        report_saves(signet, corpus, runs)
        met += [report(signet, *each, max(runs // 5, 2)) for each in cold_starts(signet).items()]
    met.append(report_pre_tool(Path(sys.executable).parent, runs))
    sys.exit(0 if all(met) else 1)


if __name__ == "__main__":
    main()
