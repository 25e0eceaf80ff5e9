"""Measure dreaming: python -m evals.dreaming MEASURE DATA_FOLDER"""

import argparse
import json
from pathlib import Path

from evals.dreaming import conventions, cost, precision, with_recall
from evals.speed.stdio import ServerFailed


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m evals.dreaming", description=__doc__)
    measures = parser.add_subparsers(dest="measure", required=True)
    for name, module in {
        "precision": precision,
        "conventions": conventions,
        "recall": with_recall,
        "cost": cost,
    }.items():
        own = measures.add_parser(name, help=(module.__doc__ or "").partition("\n")[0])
        own.add_argument("--output", type=Path, help="also write the figures to this file")
        module.add_arguments(own)
        own.set_defaults(run=module.measure)
    return parser.parse_args(words)


def main(words: list[str] | None = None) -> None:
    args = parse(words)
    figures = json.dumps(args.run(args), indent=1)
    print(figures)
    if args.output:
        args.output.write_text(f"{figures}\n")


if __name__ == "__main__":
    try:
        main()
    except ServerFailed as error:
        raise SystemExit(str(error)) from error
