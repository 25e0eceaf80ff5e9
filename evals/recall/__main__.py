"""Measure recall on one benchmark: python -m evals.recall locomo DATA_FOLDER"""

import argparse
import json
from pathlib import Path

from evals.recall.answering import KEY_VARIABLE, Answerer
from evals.recall.coding import CODING
from evals.recall.embeddings import default_model
from evals.recall.locomo import LOCOMO
from evals.recall.longmemeval import LONGMEMEVAL
from evals.recall.memorycode import MEMORYCODE
from evals.recall.pasted import PASTED
from evals.recall.running import Run, Selection
from evals.recall.summary import lines, shortfalls, summarise
from evals.speed.stdio import ServerFailed

BENCHMARKS = {each.name: each for each in (LOCOMO, LONGMEMEVAL, MEMORYCODE, PASTED, CODING)}


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m evals.recall", description=__doc__)
    add = parser.add_argument
    add("benchmark", choices=BENCHMARKS)
    add("data", nargs="?", type=Path, default=Path(), help="the folder of the data set's files")
    add("--limit", type=positive, help="only the first so many questions")
    add("--sample", type=positive, help="only so many questions, drawn at random")
    add("--seed", type=int, default=0, help="of the sample")
    add("--type", action="append", default=[], help="only questions of this type; repeatable")
    add("--question-id", action="append", default=[], help="only this question; repeatable")
    add("--resume", action="store_true", help="keep the questions already in the output")
    add("--cache", type=Path, help="a file that keeps embeddings between runs")
    add("--jobs", type=positive, default=1, help="haystacks to work on at once")
    add("--ablate", action="store_true", help="also ask with each arm turned off")
    add("--output", type=Path, default=Path(".cache/recall"), help="the folder for results")
    add("--split", default="all", help="a name for this part of the data, kept in the summary")
    add("--answer-url", help=f"answer and judge at this /v1 endpoint; key in ${KEY_VARIABLE}")
    add("--answer-model")
    add("--judge-model", help="default: the answer model")
    args = parser.parse_args(words)
    if bool(args.answer_url) != bool(args.answer_model):
        parser.error("--answer-url and --answer-model go together")
    return args


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def main(words: list[str] | None = None) -> None:
    args = parse(words)
    benchmark, judge = BENCHMARKS[args.benchmark], args.judge_model or args.answer_model
    selection = Selection(args.type, args.question_id, args.sample, args.seed, args.limit)
    questions = [each for haystack in benchmark.load(args.data) for each in haystack.questions]
    if not (wanted := selection.of(questions)):
        raise SystemExit(f"No question matches. Types: {sorted({q.type for q in questions})}.")
    answerer = Answerer(args.answer_url, args.answer_model, judge) if args.answer_url else None
    path = args.output / f"{benchmark.name}.jsonl"
    with default_model(args.cache) as embedding:
        run = Run(benchmark, args.data, embedding, args.ablate, answerer, args.jobs)
        summary = summarise(run.records(wanted, path, resume=args.resume))
    about = {"split": args.split, "asked": len(wanted), "of": len(questions)}
    about |= {"answer_model": args.answer_model, "judge_model": judge} if answerer else {}
    path.with_suffix(".json").write_text(json.dumps(about | summary, indent=1) + "\n")
    print("\n".join(lines(summary)))
    if selection.is_whole and (failed := shortfalls(summary, benchmark.floors)):
        raise SystemExit(f"{'; '.join(failed)}.")


if __name__ == "__main__":
    try:
        main()
    except ServerFailed as error:
        raise SystemExit(f"{error} Go on with --resume.") from error
