"""The operations behind `signet source`."""

import hashlib
from pathlib import Path
from typing import Literal

from signet_mcp import schema as args
from signet_mcp.core.feature import Feature, Job, Status
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import ensure_project, project_name
from signet_mcp.errors import SignetError
from signet_mcp.features.sources.sweep import FileResult
from signet_mcp.features.sources.watch import JOB, Follower, following
from signet_mcp.schema import Record, Reply, Request
from signet_mcp.text import counted, unbroken
from signet_store.sources import SourceRecord
from signet_sync.sources.formats import READERS

CALL_SECONDS = 1.0
RESULTS_PER_CALL = 1000


class SourceSummary(Record):
    id: str
    location: str
    project: str | None
    files: int
    chunks: int
    failed: int
    unavailable: str | None

    def line(self) -> str:
        tally = f"{counted(self.files, 'file')}, {counted(self.chunks, 'chunk')}"
        failed = f", {self.failed} failed" if self.failed else ""
        fault = f"\n  {self.unavailable}" if self.unavailable else ""
        place = unbroken(f"{self.location} ({self.project or 'global'})")
        return f"{self.id} {place}: {tally}{failed}{fault}"


class SourceList(Reply):
    sources: list[SourceSummary]

    def text(self) -> str:
        lines = [source.line() for source in self.sources]
        return "\n".join(lines) or "No sources. Add one with `signet source add PATH`."


class AddSource(Request):
    path: args.Sentence
    scope: Literal["project", "global"] = "project"
    project: args.Sentence | None = None


class NamedSource(Request):
    source: args.Sentence


class SyncSource(NamedSource):
    # How many results the caller has had. None starts a new sweep.
    seen: args.Offset | None = None


class Progress(Reply):
    files: list[FileResult]
    unchanged: int
    remaining: int

    def text(self) -> str:
        return f"{counted(self.remaining, 'file')} to go"


class Removed(Reply):
    id: str
    chunks: int

    def text(self) -> str:
        return (
            f"Removed {self.id} and its {counted(self.chunks, 'chunk')}. Its files are untouched."
        )


@operation("source_add", "write")
def add_source(call: Call, request: AddSource) -> SourceList:
    location, table = _location(call, request.path), call.runtime.shared(Follower).table
    _require_addable(call, location)
    project = None
    if request.scope == "project":
        require_plain_project(call.runtime, request.project)
        project = ensure_project(call.store, call.caller.cwd, request.project).id
    for other in _owned(call):
        if Path(other.location) == location and other.project == project:
            return SourceList(sources=[_summary(call, other)])
        if location.is_relative_to(other.location) or Path(other.location).is_relative_to(location):
            raise SignetError(
                f"{location} overlaps the source {other.location}, so its files would appear "
                f"twice. Run `signet source remove {other.id}` first."
            )
    digest = hashlib.sha256(f"{call.caller.agent}/{location}".encode()).hexdigest()
    table.save(record := SourceRecord(f"s_{digest[:8]}", str(location), call.caller.agent, project))
    table.adopt_chunks(record)
    return SourceList(sources=[_summary(call, record)])


@operation("source_list", "read")
def list_sources(call: Call, request: Request) -> SourceList:
    return SourceList(sources=[_summary(call, record) for record in _owned(call)])


@operation("source_sync", "free")
def sync_source(call: Call, request: SyncSource) -> Progress:
    call.runtime.require_unfrozen()
    follower, seen = call.runtime.shared(Follower), request.seen or 0
    with follower.lock:
        record = _find(call, request.source)
        sweep = follower.sweep(record, afresh=request.seen is None, seconds=CALL_SECONDS)
        files = sweep.results[seen : seen + RESULTS_PER_CALL]
        remaining = len(sweep.waiting) + len(sweep.results[seen + len(files) :])
    call.runtime.wake(JOB)  # It finishes the sweep if this caller does not.
    return Progress(files=files, unchanged=sweep.unchanged, remaining=remaining)


@operation("source_remove", "free")
def remove_source(call: Call, request: NamedSource) -> Removed:
    call.runtime.require_unfrozen()
    record = _find(call, request.source)
    return Removed(id=record.id, chunks=call.runtime.shared(Follower).remove(record))


def _require_addable(call: Call, location: Path) -> None:
    if not location.exists():
        raise SignetError(f"{location} does not exist. Check the path.")
    if not location.is_dir() and not (location.is_file() and location.suffix.lower() in READERS):
        raise SignetError(f"{location} is not a folder, or a {', '.join(READERS)} file.")
    if call.runtime.workspace.root.is_relative_to(location):
        raise SignetError(f"{location} holds Signet's own workspace. Add a narrower folder.")


def _location(call: Call, path: str) -> Path:
    return (call.caller.cwd / Path(path).expanduser()).resolve()


def _owned(call: Call) -> list[SourceRecord]:
    records = call.runtime.shared(Follower).table.all()
    return [record for record in records if record.agent == call.caller.agent]


def _find(call: Call, named: str) -> SourceRecord:
    for record in _owned(call):
        if record.id == named or Path(record.location) == _location(call, named):
            return record
    raise SignetError(f"There is no source {named!r}. `signet source list` shows them.")


def _summary(call: Call, record: SourceRecord) -> SourceSummary:
    follower = call.runtime.shared(Follower)
    items = follower.table.items(record.id).values()
    return SourceSummary(
        id=record.id,
        location=record.location,
        project=project_name(call.store, record.project),
        files=len(items),
        chunks=len(follower.table.chunks(record.id)),
        failed=sum(item.failure is not None for item in items),
        unavailable=follower.unavailable.get(record.id),
    )


def _report(call: Call, status: Status) -> None:
    if causes := list(call.runtime.shared(Follower).unavailable.values()):
        status.degrade("source_unavailable", " ".join(causes))


SOURCES = Feature(
    operations=[add_source, list_sources, sync_source, remove_source],
    jobs=[Job(JOB, lambda runtime: runtime.shared(Follower).step(), interval=600)],
    services=[following],
    report=_report,
)
