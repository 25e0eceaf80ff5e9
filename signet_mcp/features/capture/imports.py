"""The leader's half of an import: one slice a call. Its caller carries the position."""

import time
from pathlib import Path
from typing import Any

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import Call, operation
from signet_mcp.features.capture.placement import Defaults
from signet_mcp.features.capture.recorder import Recorder
from signet_mcp.schema import Reply, Request
from signet_sync.errors import SyncError
from signet_sync.transcripts import read_transcript

SLICE_SECONDS = 1.0
PROBLEMS_A_SLICE = 50


class Position(Request):
    """Where a slice stopped, within the first of the files that remain."""

    cursor: dict[str, Any] | None = None
    progress: float = 0
    has_yielded: bool = False


class ImportRequest(Request):
    files: list[tuple[str, str | None]]  # Each with its harness, if that is known.
    position: Position = Field(default_factory=Position)
    project: args.Sentence | None = None
    from_history: bool = False


class ImportSlice(Reply):
    finished: int = 0
    position: Position
    counts: dict[str, int] = Field(default_factory=dict)
    sessions: list[str] = Field(default_factory=list)
    problems: list[str] = Field(default_factory=list)
    problem_count: int = 0

    def report(self, problems: list[str]) -> None:
        self.problem_count += len(problems)
        self.problems += problems[: PROBLEMS_A_SLICE - len(self.problems)]

    def text(self) -> str:
        return f"Read {self.finished} files."


@operation("transcripts_import", "free", "operator")
def import_transcripts(call: Call, request: ImportRequest) -> ImportSlice:
    call.runtime.require_unfrozen()
    require_plain_project(call.runtime, request.project)
    with call.runtime.activity.importing():
        return _import_slice(call, request)


def _import_slice(call: Call, request: ImportRequest) -> ImportSlice:
    cwd = None if request.from_history else call.caller.cwd
    defaults = Defaults(call.caller.agent, cwd, request.project)
    recorder = Recorder(
        call.runtime, defaults, lambda _: True, call.runtime.activity.yield_to_others
    )
    reply, deadline = ImportSlice(position=request.position), time.monotonic() + SLICE_SECONDS
    for name, harness in request.files:
        try:
            if not _read_until(deadline, Path(name), harness, recorder, reply):
                break
        except SyncError as error:
            reply.report([str(error)])
        reply.finished, reply.position = reply.finished + 1, Position()
        if time.monotonic() > deadline:
            break
    recorder.flush()
    reply.counts, reply.sessions = dict(recorder.counts), sorted(recorder.sessions)
    return reply


def _read_until(
    deadline: float, path: Path, harness: str | None, recorder: Recorder, reply: ImportSlice
) -> bool:
    """Read on from the reply's position, and move it. Return whether the file is finished."""
    position = reply.position
    for batch in read_transcript(path, harness, position.cursor):
        recorder.add(batch.items)
        reply.report([f"{path}: {problem}" for problem in batch.problems])
        if line := batch.unfinished_line:
            advice = "If its session is still running, import it again later."
            reply.report([f"{path}: line {line} is cut short. {advice}"])
        position.cursor, position.progress = batch.cursor, batch.progress
        position.has_yielded |= bool(batch.turns or batch.problems or line)
        if batch.more and time.monotonic() > deadline:
            return False
    if not position.has_yielded:
        reply.report([f"{path} holds no conversation that Signet can read."])
    return True
