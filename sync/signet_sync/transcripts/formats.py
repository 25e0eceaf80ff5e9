"""Finds the reader for a file. A new harness adds one entry to `_READERS`."""

import codecs
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from signet_sync.errors import SyncError
from signet_sync.transcripts.arrays import ArrayReader
from signet_sync.transcripts.claude_code import ClaudeCode
from signet_sync.transcripts.codex import Codex
from signet_sync.transcripts.copilot import CopilotCli, VsCode
from signet_sync.transcripts.cursor import CursorAgent
from signet_sync.transcripts.databases import DatabaseReader, is_database
from signet_sync.transcripts.forgecode import ForgeCode
from signet_sync.transcripts.gemini_cli import GeminiCli, GeminiDocument
from signet_sync.transcripts.hermes import Hermes
from signet_sync.transcripts.kimi_code import KimiCode
from signet_sync.transcripts.lines import LineReader
from signet_sync.transcripts.neutral import Neutral
from signet_sync.transcripts.openclaw import OpenClaw
from signet_sync.transcripts.opencode import OpenCode, OpenCodeStorage
from signet_sync.transcripts.pi import OhMyPi, Pi
from signet_sync.transcripts.streams import UNREADABLE, is_zip, open_stream
from signet_sync.transcripts.turns import Batch, Cursor, Reader

NEUTRAL = "import"

# Detection goes in this order. Within a harness, the last reader of a kind is its default.
_READERS: dict[str, tuple[Reader, ...]] = {
    NEUTRAL: (ArrayReader(Neutral), LineReader(Neutral)),
    "claude-code": (LineReader(ClaudeCode),),
    "codex": (LineReader(Codex),),
    "gemini-cli": (GeminiDocument(), LineReader(GeminiCli)),
    "kimi-code": (LineReader(KimiCode),),
    "oh-my-pi": (LineReader(OhMyPi),),
    "pi": (LineReader(Pi),),
    "openclaw": (OpenClaw(), LineReader(Pi)),
    "opencode": (OpenCode(), OpenCodeStorage()),
    "hermes": (Hermes(),),
    "forgecode": (ForgeCode(),),
    "vscode": (LineReader(VsCode),),
    "copilot-cli": (LineReader(CopilotCli),),
    "cursor": (LineReader(CursorAgent),),
}
HARNESSES = tuple(sorted(_READERS.keys() - {NEUTRAL}))


def read_transcript(
    path: Path, harness: str | None = None, cursor: Cursor | None = None
) -> Iterator[Batch]:
    """Stream a transcript's turns from a cursor, detecting the format if no harness is named.

    What was appended since the cursor comes once. A file that was rewritten is read again from its
    start, and its old turns keep their keys. Raises SyncError if the file cannot be read at all.
    """
    try:
        harness, reader = _choose(path, harness)
        name = f"{harness}/{getattr(reader, 'parser', type(reader)).__name__}"
        saved = cursor["at"] if cursor and cursor.get("reader") == name else {}
        for batch in reader.read(path, harness, saved):
            batch.cursor = {"reader": name, "at": batch.cursor}
            yield batch
    except (*UNREADABLE, sqlite3.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SyncError(f"Cannot read {path}: {cause}. Check the file, then try again.") from error


def _choose(path: Path, harness: str | None) -> tuple[str, Reader]:
    if harness is not None and harness not in _READERS:
        raise SyncError(f"No harness is called {harness!r}. Use one of: {', '.join(HARNESSES)}.")
    _refuse_other_files(path)
    if found := _detect(path, (harness, NEUTRAL) if harness else _READERS):
        return harness or found[0], found[1]
    # The opening lines settle nothing, so the reader will say what is wrong with each.
    defaults = _suited(path, harness or NEUTRAL)
    if defaults and isinstance(defaults[-1], LineReader) and _may_be_json_lines(path):
        return harness or NEUTRAL, defaults[-1]
    raise SyncError(
        f"{path} is not a transcript of {harness or 'a known harness'}. Give a harness's own file, "
        "an export of ChatGPT or Claude.ai, "
        'or JSON Lines with one {"session_key", "messages"} object on each line.'
    )


def _detect(path: Path, harnesses: Iterable[str]) -> tuple[str, Reader] | None:
    for harness in harnesses:
        for reader in _suited(path, harness):
            if reader.recognises(path):
                return harness, reader
    return None


def _suited(path: Path, harness: str) -> list[Reader]:
    if is_zip(path):
        return [r for r in _READERS[harness] if isinstance(r, ArrayReader)]
    wanted = is_database(path)
    return [r for r in _READERS[harness] if isinstance(r, DatabaseReader) == wanted]


def _refuse_other_files(path: Path) -> None:
    path.stat()
    if not path.is_file():
        raise SyncError(f"{path} is not a regular file. Save the transcript to a file first.")
    if _opening(path).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise SyncError(f"{path} is in UTF-16. Save it as UTF-8, then try again.")


def _may_be_json_lines(path: Path) -> bool:
    opening = _opening(path).removeprefix(codecs.BOM_UTF8).lstrip()
    return opening[:1] in (b"", b"{") and not opening.startswith((b"{\n", b"{\r"))


def _opening(path: Path) -> bytes:
    with open_stream(path) as stream:
        return stream.file.read(4096)
