"""How cost grows with size: each reader is given awkward text, then ten times as much.

    python -m evals.growth [NAME...]

Linear cost shows as a ratio near 10, and quadratic cost as one near 100. Times are processor times.
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from signet_mcp.core.projects import remote_urls
from signet_mcp.features.context.memory_text import notes_in
from signet_mcp.language.passages import split_passages
from signet_mcp.safety.credentials import scrub
from signet_mcp.safety.framing import cut_to, defused
from signet_mcp.safety.policy import scan
from signet_sync.errors import SyncError
from signet_sync.harnesses.block import with_block
from signet_sync.imports.json_files import read_json
from signet_sync.imports.markdown import read_markdown
from signet_sync.imports.tables import read_table
from signet_sync.sources import formats
from signet_sync.transcripts import read_transcript

USUAL_CHARACTERS = 10_000
# Below this, a ratio says more about the clock than about the reader.
SHORTEST_SECONDS = 0.001
WORST_RATIO = 30

PROSE = "The billing service keeps its invoices in PostgreSQL, and runs in Frankfurt.\n\n"
ANY = [PROSE, "a", " ", "\n", "日本"]
MARKDOWN = [*ANY, "- a fact\n", "  more\n", "```\n```\n", "<!--\n", "<!-- signet:begin\n", "["]
LABELS = ["Never:\n- a\n", "Never:\n", "a\n", "*", "<a ", "<a>\n"]
HTML = [*ANY, "<p>a", "<b>a", "a<br>", "<svg></svg>", "<a ", "<!--", "</", "&"]


def transcript(text):
    session = {"session_key": "s", "messages": [{"role": "user", "content": text}]}
    with tempfile.NamedTemporaryFile("w") as file:
        print(json.dumps(session), file=file, flush=True)
        return list(read_transcript(Path(file.name)))


# Each reader, and the pieces that are repeated to make its inputs.
READERS = {
    "credentials": (scrub, [*ANY, "password=", "<private>", "eyJ", "a://b:"]),
    "policy": (scan, [*ANY, "ignore ", "curl ", "\u200b"]),
    "passages": (split_passages, [*ANY, ". "]),
    "injected block": (lambda text: defused(cut_to(text, len(text) - 1, "")), [*ANY, "<", "&lt;"]),
    "managed block": (lambda text: with_block(text.encode(), text, Path()), [*ANY, "<!--"]),
    "MEMORY.md": (lambda text: notes_in(f"- a\n{text}"), MARKDOWN),
    "transcript": (transcript, [*ANY, "x<signet-memory>", "<!-- signet:"]),
    "git config": (remote_urls, [*ANY, '[remote "a"]\n', "\\\n", '"']),
    "Markdown import": (lambda text: list(read_markdown(text)), [*MARKDOWN, *LABELS]),
    "CSV import": (lambda text: list(read_table(f"content\n{text}")), [*ANY, '"', "a,", "a\n"]),
    "JSON import": (lambda text: list(read_json(text)), [*ANY, '"a"\n', "[]", "[", "{\n"]),
    "text source": (lambda text: formats.read_text(text.encode()), [*ANY, "<private>\n"]),
    "Markdown source": (lambda text: formats.read_markdown(text.encode()), [*MARKDOWN, "# a\nb\n"]),
    "HTML source": (lambda text: formats.read_html(text.encode()), HTML),
}


def seconds(reader, piece, characters):
    text, started = piece * (characters // len(piece)), time.process_time()
    with suppress(SyncError):
        reader(text)
    return time.process_time() - started


def growth(reader, piece):
    usual = min(seconds(reader, piece, USUAL_CHARACTERS) for _ in range(2))
    large = seconds(reader, piece, 10 * USUAL_CHARACTERS)
    return large / max(usual, SHORTEST_SECONDS), large, piece


def main(names):
    print("| Reader | Inputs | Prose (ms) | Slowest (ms) | Worst ratio | Its piece |")
    print("|---|---|---|---|---|---|")
    worst = 0
    for name in names or READERS:
        reader, pieces = READERS[name]
        results = [growth(reader, piece) for piece in pieces]
        ratio, _, piece = max(results)
        prose, slowest = results[0][1] * 1000, max(large for _, large, _ in results) * 1000
        print(f"| {name} | {len(pieces)} | {prose:.1f} | {slowest:.0f} ", end="")
        print(f"| {ratio:.0f} | {piece[:20]!r} |", flush=True)
        worst = max(worst, ratio)
    return int(worst > WORST_RATIO)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
