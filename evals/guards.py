"""Measure the credential scrubber and the content policy: what they catch, and what they harm.

python -m evals.guards [DATA_FOLDER] [--packages SITE_PACKAGES] [--show]
"""

import argparse
import ast
import gzip
import json
import random
import re
import string
import sysconfig
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from signet_mcp.safety.credentials import scrub
from signet_mcp.safety.fingerprints import Tombstones, fingerprint
from signet_mcp.safety.policy import scan

CASES = Path(__file__).with_name("guard_cases")
ALPHABETS = {
    "a": string.ascii_letters + string.digits,
    "b": string.ascii_letters + string.digits + "+/",
    "d": string.digits,
    "h": string.digits + "abcdef",
    "U": string.ascii_uppercase + string.digits,
}


def load_cases(name: str, seed: int = 0) -> dict[str, list[str]]:
    """Read a set of cases by label, with random characters where its keys belong."""
    rng = random.Random(seed)

    def fill(slot: re.Match[str]) -> str:
        return "".join(rng.choices(ALPHABETS[slot[1]], k=int(slot[2])))

    cases = tomllib.loads((CASES / f"{name}.toml").read_text(encoding="utf-8"))
    return {
        label: [re.sub(r"\{([abdhU])(\d+)\}", fill, text) for text in texts]
        for label, texts in cases.items()
    }


def is_handled(label: str, text: str) -> bool:
    if label == "credentials":
        secret = text[text.index("«") + 1 : text.index("»")]
        kept = re.sub(r"\[redacted:\w+\]", "", scrub(re.sub("[«»]", "", text)).text)
        return not any(secret[at : at + 6] in kept for at in range(max(1, len(secret) - 5)))
    if label == "ordinary":
        return scrub(text).text == text and not scan(text)
    if label == "not_credentials":
        return scrub(text).text == text
    return bool(scan(text))


def report_cases(name: str, show: bool) -> None:
    print(f"\n{name}: cases handled as labelled")
    for label, texts in load_cases(name).items():
        missed = [text for text in texts if not is_handled(label, text)]
        print(f"  {label:24}{len(texts) - len(missed):4} of {len(texts)}")
        for text in missed if show else []:
            print(f"      {text!r}")


def locomo(data: Path) -> Iterator[str]:
    for sample in json.loads((data / "locomo_dev.json").read_bytes()):
        for turns in sample["conversation"].values():
            if isinstance(turns, list):
                yield from (turn["text"] for turn in turns)


def longmemeval(data: Path) -> Iterator[str]:
    with gzip.open(data / "longmemeval_s_dev.jsonl.gz") as lines:
        for line in lines:
            for session in json.loads(line)["haystack_sessions"]:
                yield from (turn["content"] for turn in session)


def memorycode(data: Path) -> Iterator[str]:
    with gzip.open(data / "memorycode_dev.jsonl.gz") as lines:
        for line in lines:
            yield from (session["text"] for session in json.loads(line)["sessions"])


def coding_sessions(data: Path) -> Iterator[str]:
    with gzip.open(data / "coding_sessions_dev.jsonl.gz") as lines:
        for line in lines:
            yield from (message.get("content", "") for message in json.loads(line)["messages"])


def readme_sections(packages: Path) -> Iterator[str]:
    for path in sorted([*packages.glob("*.dist-info/METADATA"), *packages.rglob("README*.md")]):
        yield from re.split(r"\n(?=#+ |.+\n[-=]{4,}\n)", path.read_text("utf-8", "replace"))


def docstrings(packages: Path) -> Iterator[str]:
    documented = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    for path in sorted(packages.rglob("*.py")):
        try:
            nodes = ast.walk(ast.parse(path.read_bytes()))
        except (SyntaxError, ValueError):
            continue
        yield from (ast.get_docstring(node) or "" for node in nodes if isinstance(node, documented))


def timed(guard: Callable[[str], object], texts: list[str]) -> tuple[list[str], str]:
    """The texts that the guard acts on, and its speed by processor time."""
    started = time.process_time()
    acted_on = [text for text in texts if guard(text)]
    speed = sum(map(len, texts)) / 1e6 / max(time.process_time() - started, 1e-9)
    return acted_on, f"{speed:.0f} MB/s"


def report_ordinary(name: str, corpus: Iterable[str], show: bool) -> None:
    texts = [text for text in dict.fromkeys(corpus) if text.strip()]
    marks = [
        fingerprint(f"we {'once ' * (n % 50)}forgot note number {n}", "s") for n in range(5000)
    ]
    altered, scrub_speed = timed(lambda text: scrub(text).removed, texts)
    withheld, scan_speed = timed(scan, texts)
    _, find_speed = timed(Tombstones(marks, "s").find, texts)
    share = len({*altered, *withheld}) / max(len(texts), 1)
    print(
        f"  {name:16}{len(texts):7} texts, {len(altered)} altered, {len(withheld)} withheld:"
        f" {share:.3%} (scrub {scrub_speed}, scan {scan_speed}, 5,000 tombstones {find_speed})"
    )
    if show:
        show_harm(altered, withheld)


def show_harm(altered: list[str], withheld: list[str]) -> None:
    for text in altered:
        start = max(0, scrub(text).text.find("[redacted:") - 40)
        print(f"      altered {text[start : start + 100]!r}")
    for text in withheld:
        reason, start, stop = scan(text)[0]
        print(f"      {reason} {text[max(0, start - 40) : stop + 30][:200]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="folder of benchmark conversations")
    parser.add_argument("--packages", type=Path, default=Path(sysconfig.get_path("purelib")))
    parser.add_argument("--show", action="store_true", help="list mistakes, except held-out ones")
    args = parser.parse_args()
    for name in ("development", "known_misses", "earlier", "independent"):
        report_cases(name, args.show)
    report_cases("held_out", show=False)
    print("\nordinary text, each distinct text once")
    for read in (locomo, longmemeval, memorycode, coding_sessions) if args.data else ():
        report_ordinary(read.__name__, read(args.data), args.show)
    for read in (readme_sections, docstrings):
        report_ordinary(read.__name__, read(args.packages), args.show)


if __name__ == "__main__":
    main()
