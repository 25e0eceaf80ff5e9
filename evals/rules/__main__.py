"""python -m evals.rules scenarios development|held_out, or python -m evals.rules real DATA"""

import argparse
import json
from pathlib import Path

from evals.rules import real, scenarios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["scenarios", "real"])
    parser.add_argument("where", help="A set of scenarios by name, or the data folder.")
    parser.add_argument("--show", action="store_true", help="Print the rules, or each fault.")
    parser.add_argument("--keywords-only", action="store_true", help="With no embedding model.")
    args = parser.parse_args()
    if args.kind == "real":
        result = real.measure(Path(args.where), show=args.show)
    else:
        path = Path(__file__).with_name(f"{args.where}.json")
        result = scenarios.measure(path, with_model=not args.keywords_only, show=args.show)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
