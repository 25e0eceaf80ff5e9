"""Reading one transcript on from where live capture left it."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.capture.backlog import Backlog
from signet_mcp.capture.placing import Defaults, conversation_of
from signet_mcp.capture.recorder import Recorder
from signet_mcp.runtime import Runtime
from signet_mcp.workspace import DEFAULT_AGENT
from signet_store.captures import Captures, Conversation, Transcript
from signet_sync.transcripts import Batch, Turn, read_transcript
from signet_sync.transcripts.databases import is_database

SLICE_SECONDS = 0.5


def files_of(path: Path) -> list[tuple[int, float]]:
    """The size and time of a transcript, and of its SQLite log, leaving out what is empty."""
    found = []
    for file in (path, Path(f"{path}-wal")):
        with suppress(OSError):
            if (status := file.stat()).st_size:
                found.append((status.st_size, status.st_mtime))
    return found


def signature_of(path: Path) -> str:
    return str(files_of(path))


@dataclass
class Tail:
    runtime: Runtime
    transcript: Transcript
    since: datetime | None  # None for a harness that is not connected.
    _announced: dict[str, bool] = field(default_factory=dict)

    def read_slice(self) -> bool:
        """Store some turns, then move the transcript's cursor. Returns whether more remain."""
        transcript, path = self.transcript, Path(self.transcript.path)
        signature, deadline = signature_of(path), time.monotonic() + SLICE_SECONDS
        make_way = self.runtime.shared(Backlog).make_way
        recorder = Recorder(self.runtime, Defaults(DEFAULT_AGENT), self._is_history, make_way)
        cursor, batch, seen = json.loads(transcript.cursor or "null"), Batch(), 0
        problems: list[str] = []
        for batch in read_transcript(path, transcript.harness, cursor):
            is_shared = batch.turns and is_database(path)
            recorder.add(self._current(batch.turns) if is_shared else batch.turns)
            seen, problems = seen + len(batch.turns), problems + batch.problems[:1]
            if time.monotonic() > deadline:
                break
        recorder.flush()
        transcript.cursor, transcript.turns = json.dumps(batch.cursor), transcript.turns + seen
        transcript.signature = None if batch.more else signature
        if problems or seen:
            transcript.problem = f"{path}: {problems[0]}" if problems else None
        if recorder.counts["turns"]:
            transcript.captured_at = datetime.now(UTC)
        return batch.more

    def _is_history(self, turn: Turn) -> bool:
        return bool(self.since and turn.time and turn.time < self.since)

    def _current(self, turns: list[Turn]) -> list[Turn]:
        """A database holds every session there ever was: step over those from before."""
        with self.runtime.store.transaction():
            return [
                turn
                for turn in turns
                if (self.since and not self._is_history(turn)) or self._is_announced(turn)
            ]

    def _is_announced(self, turn: Turn) -> bool:
        conversation = conversation_of(turn)
        if conversation not in self._announced:
            captures = Captures(self.runtime.store.database)
            if (known := captures.conversation(conversation)) is None:
                captures.save_conversation(known := Conversation(conversation, "passed"))
            self._announced[conversation] = known.state == "announced"
        return self._announced[conversation]
