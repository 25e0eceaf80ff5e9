"""Import one very long turn, and count the prompt hooks and searches answered meanwhile."""

import argparse
import json
import os
import random
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from evals.hooked import Home, Session, fresh_home

IDLE_PROMPTS = 10
FACT = "The heron cluster serves the staging shop."
QUESTION = "Which cluster serves the staging shop?"


def prose(characters: int) -> str:
    """Lines of the standard library's source, shuffled."""
    folder = Path(json.__file__).parent.parent
    lines = [line for path in sorted(folder.glob("a*.py")) for line in path.read_text().split("\n")]
    return "\n".join(random.Random(0).choices(lines, k=characters // 20))[:characters]


def ask(home: Home) -> tuple[bool, bool]:
    given = str(Session(home, home.root).hook("user-prompt-submit", prompt=QUESTION))
    return "heron" in given, "heron" in home.run("recall", QUESTION)


def measure(megabytes: int) -> dict[str, float]:
    with fresh_home(with_model=False) as home, ThreadPoolExecutor() as pool:
        home.run("remember", FACT, "--global")
        message = {"role": "user", "content": prose(megabytes * 10**6)}
        path = home.root / "long.jsonl"
        path.write_text(json.dumps({"session_key": "long", "messages": [message]}))
        leader = psutil.Process(json.loads(home.run("status", "--json"))["leader"]["pid"])
        cpu, answers = sum(leader.cpu_times()[:2]), list[tuple[bool, bool]]()
        importing = pool.submit(home.run, "import", "transcripts", str(path), "--json")
        while not importing.done():
            answers.append(ask(home))
        cpu = sum(leader.cpu_times()[:2]) - cpu
        idle = [ask(home) for _ in range(IDLE_PROMPTS)]
        return {
            "megabytes": megabytes,
            "rows": json.loads(importing.result())["turns"],
            "leader_cpu_seconds": round(cpu, 1),
            "asked": len(answers),
            "hooks_answered": sum(hook for hook, _ in answers),
            "searches_answered": sum(search for _, search in answers),
            f"hooks_answered_of_{IDLE_PROMPTS}_afterwards": sum(hook for hook, _ in idle),
            "load_average": round(os.getloadavg()[0], 1),
        }


def main() -> None:
    parser = argparse.ArgumentParser("python -m evals.long_turn", description=__doc__)
    parser.add_argument("--megabytes", type=int, nargs="+", default=[5, 15])
    for megabytes in parser.parse_args().megabytes:
        print(json.dumps(measure(megabytes)), flush=True)


if __name__ == "__main__":
    main()
