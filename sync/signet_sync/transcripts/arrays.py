"""Streams the objects of a JSON array, in a file or in an export's ZIP archive.

An export can be larger than memory, and an import comes back to it in slices, by byte offset.
"""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from signet_sync.transcripts.lines import Parser
from signet_sync.transcripts.records import MAX_RECORD_BYTES, TOO_LARGE, BadRecord, record
from signet_sync.transcripts.session import Session
from signet_sync.transcripts.streams import Archive, Stream, is_zip, open_stream
from signet_sync.transcripts.turns import BATCH_BYTES, BATCH_TURNS, Batch, Cursor

_CHUNK_BYTES = 2**20
_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\[|\{[ \t]*[\r\n])")
_BETWEEN_VALUES = re.compile(r"[\s,\[\]\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class ArrayReader:
    parser: type[Parser]

    def recognises(self, path: Path) -> bool:
        with open_stream(path) as stream, suppress(BadRecord):
            for file in _members(path, stream, 0):
                if _OPENING.match(file.read(4096)):
                    value, _, _ = next(_values(file, 0), (None, 0, True))
                    return self.parser.recognises(record(value))
        return False

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        parser, batch = self.parser(path, Session(harness), {}), Batch()
        with open_stream(path) as stream:
            fingerprint = stream.fingerprint(path.stat().st_size)
            is_same = cursor.get("fingerprint") == fingerprint
            member, offset, number = cursor["next"] if is_same else (0, 0, 1)
            for file in _members(path, stream, member):
                start = offset
                try:
                    for value, offset, is_utf8 in _values(file, start):
                        _take(parser, value, is_utf8, number, batch)
                        number += 1
                        if len(batch.items) >= BATCH_TURNS or offset - start >= BATCH_BYTES:
                            batch.cursor = {
                                "fingerprint": fingerprint,
                                "next": [member, offset, number],
                            }
                            batch.more, batch.progress = (
                                True,
                                Stream(file, stream.raw).progress(offset),
                            )
                            yield batch
                            batch, start = Batch(), offset
                except BadRecord as error:
                    batch.problems.append(
                        f"session {number} and those after it were skipped: {error}"
                    )
                member, offset = member + 1, 0
        batch.cursor = {"fingerprint": fingerprint, "next": [member, offset, number]}
        yield batch


def _take(parser: Parser, value: object, is_utf8: bool, number: int, batch: Batch) -> None:
    try:
        if not is_utf8:
            raise BadRecord("it is not UTF-8; save the file as UTF-8")
        if not isinstance(value, dict):
            raise BadRecord("it is not a JSON object")
        batch.items += parser.read(value)
    except BadRecord as error:
        batch.problems.append(f"session {number} was skipped: {error}")


def _members(path: Path, stream: Stream, first: int) -> Iterator[IO[bytes]]:
    """Yield the file itself, or an archive's `conversations.json`, which may come in parts."""
    if not is_zip(path):
        yield from [stream.file][first:]
        return
    archive = Archive(stream.raw)
    names = [n for n in archive.members if PurePosixPath(n).match("conversations*.json")]
    for name in sorted(names)[first:]:
        with archive.open(name) as file:
            yield file


def _values(file: IO[bytes], offset: int) -> Iterator[tuple[object, int, bool]]:
    """Yield each value, the offset of its end, and whether its bytes were UTF-8."""
    file.seek(offset)
    decode = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode
    text, position = "", 0
    while True:
        gap = _BETWEEN_VALUES.match(text, position)
        start = gap.end() if gap else position
        offset, position = offset + len(text[position:start].encode()), start
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            if len(text) - start > MAX_RECORD_BYTES:
                raise BadRecord(f"it is not valid JSON, or {TOO_LARGE}") from None
            cause = getattr(error, "msg", "it is nested too deeply").removesuffix(" at")
        else:
            source = text[start:end].encode(errors="surrogateescape")
            is_utf8 = source.isascii() or source.decode(errors="replace") == text[start:end]
            offset, position = offset + len(source), end
            yield value, offset, is_utf8
            continue
        # Twice as much each time, since the value is parsed again, but not far past the limit.
        text, position = text[start:], 0
        chunk = file.read(max(_CHUNK_BYTES, min(len(text), MAX_RECORD_BYTES - len(text))))
        if not chunk and text:
            raise BadRecord(f"it is cut short, or is not valid JSON ({cause})")
        if not chunk:
            return
        text += decode(chunk)
