"""Streams a JSON Lines transcript that may be half written, appended to or rewritten."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, ClassVar

from signet_sync.transcripts.records import MAX_RECORD_BYTES, TOO_LARGE, BadRecord, Record, parse
from signet_sync.transcripts.session import Session
from signet_sync.transcripts.streams import Stream, open_stream
from signet_sync.transcripts.turns import BATCH_BYTES, BATCH_TURNS, Batch, Cursor, Item

_OPENING_LINES = 30


class Parser:
    """Turns one format's records into turns. `session` and `notes` are saved in the cursor."""

    marker: ClassVar[re.Pattern[bytes]] = re.compile(rb"\S")
    """Lines without it are of no interest, and are not even parsed."""
    strict: ClassVar[bool] = False
    """People write this format, so what a harness's half-written file is forgiven is reported."""

    def __init__(self, path: Path, session: Session, notes: Record) -> None:
        self.path, self.session, self.notes = path, session, notes

    @staticmethod
    def recognises(row: Record) -> bool:
        raise NotImplementedError

    def read(self, row: Record) -> list[Item]:
        raise NotImplementedError

    def undecided(self) -> bool:
        """Say whether the last rows await a later one, so that the cursor must not pass them."""
        return False

    def settle(self, items: list[Item]) -> list[Item]:
        """Revise a batch's items before they are handed over."""
        return items


@dataclass(frozen=True)
class LineReader:
    parser: type[Parser]

    def recognises(self, path: Path) -> bool:
        with open_stream(path) as stream:
            for line, _ in islice(_lines(stream.file), _OPENING_LINES):
                with suppress(BadRecord):
                    if self.parser.recognises(_row(line, strict=False)):
                        return True
        return False

    def read(self, path: Path, harness: str, cursor: Cursor) -> Iterator[Batch]:
        with open_stream(path) as stream:
            if not cursor or cursor.get("fingerprint") != stream.fingerprint(cursor["offset"]):
                cursor = {"offset": 0, "line": 1, "session": {"harness": harness}, "notes": {}}
            session = Session(**cursor["session"])
            session.open_calls = dict(session.open_calls)
            parser = self.parser(path, session, dict(cursor["notes"]))
            yield from _Pass(stream, parser, cursor["offset"], cursor["line"]).batches()


@dataclass
class _Pass:
    """One reading of a file. `offset` and `line` mark the first line that is not dealt with."""

    stream: Stream
    parser: Parser
    offset: int
    line: int

    def batches(self) -> Iterator[Batch]:
        batch, start, number = Batch(), self.offset, self.line
        file = self.stream.file
        file.seek(start)
        for line, ended in _lines(file):
            if not self._take(line, ended, number, batch):
                break
            number += ended
            if self.parser.undecided():
                continue
            self.offset, self.line = file.tell(), number
            if len(batch.items) >= BATCH_TURNS or self.offset - start >= BATCH_BYTES:
                batch.more = True
                yield self._close(batch)
                batch, start = Batch(), self.offset
        yield self._close(batch)

    def _take(self, line: bytes | None, ended: bool, number: int, batch: Batch) -> bool:
        """Add a line's turns to the batch. Return False if it is still being written."""
        if line is not None and (line.isspace() or (ended and self._is_irrelevant(line))):
            return True
        try:
            batch.items += self.parser.read(_row(line, self.parser.strict))
        except BadRecord as error:
            if ended or self.parser.strict or line is None:
                batch.problems.append(f"line {number} was skipped: {error}")
            else:
                batch.unfinished_line = number
            return ended
        return True

    def _is_irrelevant(self, line: bytes) -> bool:
        """A line that is plainly broken is parsed all the same, so that it gets reported."""
        is_whole = line.startswith(b"{") and line.endswith((b"}\n", b"}\r\n"))
        return is_whole and not self.parser.marker.search(line)

    def _close(self, batch: Batch) -> Batch:
        batch.items = self.parser.settle(batch.items)
        batch.progress = self.stream.progress(self.offset)
        batch.cursor = {
            "offset": self.offset,
            "line": self.line,
            "fingerprint": self.stream.fingerprint(self.offset),
            "session": self.parser.session.saved(),
            "notes": dict(self.parser.notes),
        }
        return batch


def _lines(file: IO[bytes]) -> Iterator[tuple[bytes | None, bool]]:
    """Yield each line, or None for one over the limit, and whether a line feed ended it."""
    while line := file.readline(MAX_RECORD_BYTES + 1):
        ended = line.endswith(b"\n")
        if ended or len(line) <= MAX_RECORD_BYTES:
            yield line.removeprefix(codecs.BOM_UTF8) or b" ", ended
        else:
            while line and not line.endswith(b"\n"):
                line = file.readline(2**20)
            ended = bool(line)
            yield None, ended
        if not ended:
            return  # Whatever is appended from now on belongs to that same line.


def _row(line: bytes | None, strict: bool) -> Record:
    if line is None:
        raise BadRecord(TOO_LARGE)
    try:
        row = parse(line.decode(errors="strict" if strict else "replace"))
    except UnicodeDecodeError:
        raise BadRecord("it is not UTF-8; save the file as UTF-8") from None
    if not isinstance(row, dict):
        raise BadRecord("it is not a JSON object; write one object on each line")
    return row
