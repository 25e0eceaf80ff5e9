"""Reading a file or folder of memories, whatever its format."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from signet_sync.dates import AmbiguousDate, infer_day_first
from signet_sync.decoding import decode
from signet_sync.errors import SyncError
from signet_sync.imports.json_files import CONVERSATIONS, read_json
from signet_sync.imports.markdown import read_markdown
from signet_sync.imports.rows import DATES, Rejection, Row, typed_fields
from signet_sync.imports.tables import has_header, read_table
from signet_sync.sources.discord.export_files import is_export
from signet_sync.sources.folder import MAX_DOCUMENT_BYTES

MARKDOWN = (".md", ".markdown")
TABLES = (".csv", ".tsv")
JSON = (".json", ".jsonl", ".ndjson")
# The file in which ChatGPT and Claude.ai both export conversations.
CHAT_EXPORT = "conversations*.json"
_FENCED = re.compile(r"(\n*)```\w*(\n.*)\n```", re.DOTALL)


def read_memories(path: Path, day_first: bool | None = None) -> list[Row | Rejection]:
    """Rows hold the arguments of `memory_store`. Raises SyncError if nothing can be trusted."""
    try:
        if is_export(path):
            raise SyncError("it is from Discord; use `signet import discord`")
        rows = list(_read_folder(path) if path.is_dir() else _read_file(path))
        if not rows:
            raise SyncError("it holds no memories")
        dates = [
            str(r.fields[n]) for r in rows if isinstance(r, Row) for n in DATES if n in r.fields
        ]
        order = infer_day_first(dates) if day_first is None else day_first
        return [_typed(row, order) if isinstance(row, Row) else row for row in rows]
    except SyncError as error:
        raise SyncError(f"Nothing was imported from {path}: {error}.") from error


def _typed(row: Row, day_first: bool | None) -> Row | Rejection:
    try:
        return replace(row, fields=typed_fields(row.fields, day_first))
    except AmbiguousDate as error:
        raise SyncError(f"{row.place}: {error}") from error
    except SyncError as error:
        return Rejection(row.place, str(error))


def _read_file(path: Path) -> Iterator[Row | Rejection]:
    text, suffix = _text_of(path), path.suffix.lower()
    if suffix in MARKDOWN:
        return read_markdown(text)
    if fenced := _FENCED.fullmatch(text.rstrip()):  # As copied out of a chat.
        text = fenced[1] + fenced[2]
    opening = text.lstrip()[:2]
    if suffix in JSON or opening[:1] == "{" or opening in ("[{", '["', "[\n"):
        return read_json(text)
    return read_table(text) if suffix in TABLES or has_header(text) else read_markdown(text)


def _read_folder(folder: Path) -> Iterator[Row | Rejection]:
    """Its Markdown files, or those of the `memory` folders under it, as Claude Code keeps them."""
    if any(folder.glob(CHAT_EXPORT)):
        raise SyncError(CONVERSATIONS)
    for pattern in ("*", "memory/*", "*/memory/*"):
        if files := sorted(p for p in folder.glob(pattern) if p.suffix.lower() in MARKDOWN):
            break
    for path in files:
        name = path.relative_to(folder)
        try:
            # The index only points at the files beside it.
            for row in read_markdown(_text_of(path), skip_index=path.name == "MEMORY.md"):
                yield replace(row, place=f"{name} {row.place}")
        except SyncError as error:
            yield Rejection(str(name), str(error))


def _text_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise SyncError(f"it cannot be read ({error.strerror}); check the path") from error
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        advice = "it is a spreadsheet or an archive; save it as CSV, or unpack it"
        raise SyncError(CONVERSATIONS if _is_zipped_chat_export(path) else advice)
    if len(data) > MAX_DOCUMENT_BYTES:
        advice = "it is over the limit of 100 MB; split it"
        raise SyncError(CONVERSATIONS if path.match(CHAT_EXPORT) else advice)
    return decode(data)


def _is_zipped_chat_export(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return any(Path(name).match(CHAT_EXPORT) for name in archive.namelist())
    except (OSError, zipfile.BadZipFile):
        return False
