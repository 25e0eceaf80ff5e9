"""Measure Signet, and any peers, through real stdio servers. Exits 1 if a goal is missed."""

import argparse
import json
import os
import platform
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from evals import capture
from evals.speed import measures, scale
from evals.speed.contender import Contender
from evals.speed.corpus import Corpus
from evals.speed.goals import goals
from evals.speed.peers import RECIPES, Peer
from evals.speed.plot import plot
from evals.speed.sandbox import leave_the_network
from evals.speed.signet import Signet
from evals.speed.synthetic import Multiplied
from evals.speed.tables import tables
from signet_mcp.embedding.download import is_downloaded
from signet_mcp.settings import EmbeddingSettings
from signet_store.vector_index import QUANTISED_FROM


def absolute(path: str) -> Path:
    return Path(path).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m evals.speed", description=__doc__)
    add = parser.add_argument
    add("--data", type=absolute, required=True, help="the folder that holds LongMemEval-S")
    add("--work", type=absolute, default=".cache/speed", help="filled stores are kept here")
    add("--rows", type=int, nargs="*", default=[1000, 100_000], help="Signet's sizes")
    add("--synthetic-rows", type=int, nargs="*", default=[10**6], help="made from the 100,000")
    add("--no-import", action="store_true", help="leave out the import of 100 MB")
    add("--peers", type=absolute, help="the folder given to evals.speed.install_peers")
    add("--peer-rows", type=int, nargs="*", default=[1000], help="the peers' sizes")
    add("--fill-only", action="store_true", help="fill the stores, to measure them later")
    add("--output", type=absolute, default=".cache/speed.json", help="the plot is put beside it")
    return parser.parse_args()


def chosen_contenders(arguments: argparse.Namespace) -> list[Contender]:
    work, installed = arguments.work, arguments.peers
    peers = [name for name in RECIPES if installed and (installed / name).is_dir()]
    if installed and not peers:
        sys.exit(f"{installed} holds no peers. Run `python -m evals.speed.install_peers` first.")
    return [
        *(Signet(rows, work, EmbeddingSettings()) for rows in arguments.rows),
        *(Peer(name, rows, work, installed) for name in peers for rows in arguments.peer_rows),
        *(Multiplied(rows, work) for rows in arguments.synthetic_rows),
    ]


def measure_alone(contender: Contender, corpus: Corpus) -> Iterator[tuple[str, object]]:
    progress(f"measuring {contender}")
    yield "start", measures.start_up(contender, corpus)
    yield "footprint", measures.footprint(contender, corpus)
    if isinstance(contender, Signet):
        yield "restart_s", scale.restart_seconds(contender, corpus)
        if contender.rows >= QUANTISED_FROM:
            yield "vector_recall", scale.vector_recall(contender, corpus)
    if type(contender) is Signet:
        yield "first_hooks", scale.first_hooks(contender, corpus)
        yield "idle_percent", scale.idle_percent_of_a_core(contender, corpus)
        yield "search_during_import", scale.search_during_import(contender, corpus)
    yield "load_average", os.getloadavg()[0]


def measure(contenders: list[Contender], corpus: Corpus, arguments: argparse.Namespace) -> dict:
    """Figures are written as they come, so that a run that is cut short keeps them."""
    output = arguments.output
    progress("measuring latencies")
    latencies = measures.latencies(contenders, corpus)
    results = [{"name": each.name, "rows": each.rows, **latencies[each]} for each in contenders]
    machine = {"system": platform.machine(), "cores": os.cpu_count()}
    run = {**machine, "load_average": os.getloadavg()[0], "results": results}
    write(run, output)
    for contender, result in zip(contenders, results, strict=True):
        for name, figures in measure_alone(contender, corpus):
            result[name] = figures
            write(run, output)
    if not arguments.no_import:
        progress("importing 100 MB")
        run["import"] = capture.measure("conversation", arguments.data, 100)
        write(run, output)
    return run


def write(run: dict, output: Path) -> None:
    rounded = json.loads(json.dumps(run), parse_float=lambda text: round(float(text), 3))
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_text(json.dumps(rounded, indent=1) + "\n")
    output.with_suffix(".svg").write_text(plot(run["results"]))


def report(run: dict) -> bool:
    print(tables(run))
    return all(goal.met for goal in goals(run))


def progress(step: str) -> None:
    print(time.strftime("%H:%M:%S"), step, file=sys.stderr)


def main() -> bool:
    arguments = parse_arguments()
    if arguments.rows and not is_downloaded(EmbeddingSettings()):
        sys.exit("The embedding model is not downloaded. Run `signet setup` first.")
    leave_the_network()
    corpus = Corpus.read(arguments.data)
    with ExitStack() as running:
        contenders = [running.enter_context(each) for each in chosen_contenders(arguments)]
        for contender in contenders:
            progress(f"preparing {contender}")
            contender.prepare(corpus)
        return arguments.fill_only or report(measure(contenders, corpus, arguments))


if __name__ == "__main__":
    sys.exit(not main())
