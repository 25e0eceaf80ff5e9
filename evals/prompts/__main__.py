"""python -m evals.prompts DATA: both goals of the prompt hook, which pull against each other."""

import argparse
import json
import random
from pathlib import Path

from evals.prompts import decisions, real
from evals.prompts.replay import fresh_replay

SAMPLE, SEED = 60, 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="The folder that holds both data sets.")
    parser.add_argument("--cache", type=Path, help="A file that keeps vectors between runs.")
    parser.add_argument("--sample", type=Path, help=f"Write {SAMPLE} injections here, to label.")
    args = parser.parse_args()
    with fresh_replay(args.cache) as replay:
        result = {"decisions": decisions.measure(replay, args.data)}
    with fresh_replay(args.cache) as replay:
        result["real"], injections = real.measure(replay, args.data)
    if args.sample:
        drawn = random.Random(SEED).sample(injections, min(SAMPLE, len(injections)))
        args.sample.write_text(json.dumps(drawn, indent=1))
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
