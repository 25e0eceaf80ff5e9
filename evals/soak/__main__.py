"""python -m evals.soak storm|steps WORK: see docs/reliability.md. Linux only."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from evals.soak.stage import Stage, isolate
from evals.soak.storm import Storm


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m evals.soak", description=__doc__)
    parser.add_argument("part", choices=["storm", "steps"])
    parser.add_argument("work", type=Path, help="A new folder, for the logs and report.json.")
    parser.add_argument("--seed", type=int, default=1, help="storm: decides work and faults.")
    parser.add_argument("--kills", type=int, default=1000, help="storm: of the leader,")
    parser.add_argument("--minutes", type=float, default=60, help="or as many as fit.")
    parser.add_argument("--calm-minutes", type=float, default=15, help="storm: with one leader.")
    parser.add_argument("--stride", type=int, default=1, help="steps: try every Nth only.")
    return parser.parse_args()


def sweep_steps(stage: Stage, stride: int) -> dict[str, Any]:
    process = stage.sandbox.spawn(sys.executable, "-m", "evals.soak.steps", str(stride))
    output, _ = process.communicate()
    if process.returncode:
        raise SystemExit(f"The sweep failed: see {stage.sandbox.log}")
    sweeps = json.loads(output).items()
    return {
        "violations": [f"{name}: {each}" for name, s in sweeps for each in s["violations"]],
        "kills": {name: sweep["kills"] for name, sweep in sweeps},
    }


def main() -> None:
    arguments = parse_arguments()
    isolate()
    work = arguments.work.resolve()
    work.mkdir(parents=True)
    stage = Stage(work)
    if arguments.part == "steps":
        report = sweep_steps(stage, arguments.stride)
    else:
        storm = Storm(stage, arguments.seed)
        report = storm.run(arguments.kills, arguments.minutes * 60, arguments.calm_minutes * 60)
    for log in stage.workspace.run.glob("*.log"):  # The workspace's disk goes with this process.
        (work / log.name).write_bytes(log.read_bytes())
    (work / "report.json").write_text(text := json.dumps(report, indent=2) + "\n")
    print(text)
    sys.exit(bool(report["violations"]))


if __name__ == "__main__":
    main()
