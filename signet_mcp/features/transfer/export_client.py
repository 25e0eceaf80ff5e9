"""Writing an export: the log, or Markdown for reading."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from signet_mcp.errors import SignetError
from signet_mcp.features.transfer.log_lines import HEADER, encode
from signet_mcp.text import counted, printable, unbroken
from signet_mcp.transport.client import Answer, LeaderClient
from signet_store.files import publishing

Portable = dict[str, Any]
PARTIAL = "It holds only what this agent may read. A person at a terminal can export everything."


def export(
    leader: LeaderClient, output: Path | None, as_markdown: bool, on_progress: Callable[[str], None]
) -> Answer:
    """To standard output if there is no `output`. A file appears whole or not at all."""
    counts: Counter[str] = Counter()
    # Markdown is for reading, so it gives a script no more than a search would.
    asked = {"whole": not as_markdown}
    first = leader.call("log_export", asked).result  # First, so that a failure writes nothing.
    records = _records(leader, asked, first, counts, on_progress)
    pieces = _markdown(records) if as_markdown else map(encode, records)
    if output is None:
        _write(sys.stdout.buffer, pieces)
    else:
        _publish(output, pieces)
    held = f"{counted(counts['memory'], 'memory', 'memories')}, {counted(counts['turn'], 'turn')}"
    result = {"output": str(output), "counts": counts, "whole": first["whole"]}
    return Answer(
        result, f"Exported {held} to {output}" + ("" if first["whole"] else f". {PARTIAL}")
    )


def _records(
    leader: LeaderClient,
    asked: Portable,
    page: Portable,
    counts: Counter[str],
    on_progress: Callable[[str], None],
) -> Iterator[Portable]:
    yield HEADER
    while "next" in page:
        counts.update(record.get("kind", record["record"]) for record in page["records"])
        yield from page["records"]
        on_progress(f"Exporting: {counted(counts.total(), 'record')}")
        page = leader.call("log_export", asked | page["next"]).result


def _markdown(records: Iterable[Portable]) -> Iterator[str]:
    names: dict[str | None, str] = {None: "Global"}
    sections: defaultdict[str | None, list[Portable]] = defaultdict(list)
    for record in records:
        if record["record"] == "project":
            names |= dict.fromkeys([record["id"], *record.get("merged_ids", ())], record["name"])
        elif record.get("kind") == "memory" and "superseded_by" not in record:
            sections[names.get(record.get("project"), record.get("project"))].append(record)
    yield "# Memories\n"
    for name in sorted(sections, key=lambda name: (name != "Global", name)):
        yield printable(f"\n## {unbroken(str(name))}\n\n")
        yield from map(_item, sorted(sections[name], key=lambda memory: memory["occurred_at"]))


def _item(memory: Portable) -> str:
    labels = [
        memory["occurred_at"][:10],
        memory.get("type"),
        "pinned" if memory.get("pinned") else None,
        *(f"#{tag}" for tag in memory.get("tags", ())),
        f"`{memory['id']}`",
    ]
    content = memory["content"].replace("\n", "\n  ")
    return printable(f"- {content} ({unbroken(', '.join(filter(None, labels)))})\n")


def _publish(output: Path, pieces: Iterable[str]) -> None:
    try:
        if output.exists() and not output.is_file():  # A pipe or a device cannot be replaced.
            with output.open("wb") as stream:
                _write(stream, pieces)
        else:
            with publishing(output.resolve()) as draft, draft.open("wb") as file:
                _write(file, pieces)
    except OSError as error:
        raise SignetError(
            f"{output} cannot be written ({error.strerror}). Choose another."
        ) from error


def _write(stream: BinaryIO, pieces: Iterable[str]) -> None:
    stream.writelines(piece.encode() for piece in pieces)
    stream.flush()
