"""The operations behind `signet source`."""

import hashlib
from pathlib import Path
from typing import Literal

from signet_mcp import schema as args
from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.intake import require_plain_project
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import ensure_project, project_name
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import Status
from signet_mcp.errors import SignetError
from signet_mcp.features.sources.sweep import FileResult
from signet_mcp.features.sources.watch import JOB, SourceWatcher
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


@operation("source_add", "write", "operator")
def add_source(call: Call, request: AddSource, watcher: SourceWatcher) -> SourceList:
    location, table = _location(call, request.path), watcher.table
    _require_addable(call, location)
    project = None
    if request.scope == "project":
        require_plain_project(call.runtime, request.project)
        project = ensure_project(call.store, call.caller.cwd, request.project).id
    for other in _owned(call, watcher):
        if Path(other.location) == location and other.project == project:
            return SourceList(sources=[_summary(call, watcher, other)])
        if location.is_relative_to(other.location) or Path(other.location).is_relative_to(location):
            raise SignetError(
                f"{location} overlaps the source {other.location}, so its files would appear "
                f"twice. Run `signet source remove {other.id}` first."
            )
    digest = hashlib.sha256(f"{call.caller.agent}/{location}".encode()).hexdigest()
    table.save(record := SourceRecord(f"s_{digest[:8]}", str(location), call.caller.agent, project))
    table.adopt_chunks(record)
    return SourceList(sources=[_summary(call, watcher, record)])


@operation("source_list", "read", "operator")
def list_sources(call: Call, request: Request, watcher: SourceWatcher) -> SourceList:
    return SourceList(sources=[_summary(call, watcher, record) for record in _owned(call, watcher)])


@operation("source_sync", "free", "operator")
def sync_source(call: Call, request: SyncSource, watcher: SourceWatcher) -> Progress:
    call.runtime.require_unfrozen()
    seen = request.seen or 0
    with watcher.lock:
        record = _find(call, watcher, request.source)
        sweep = watcher.sweep(record, afresh=request.seen is None, seconds=CALL_SECONDS)
        files = sweep.results[seen : seen + RESULTS_PER_CALL]
        remaining = len(sweep.waiting) + len(sweep.results[seen + len(files) :])
    call.runtime.wake(JOB)  # It finishes the sweep if this caller does not.
    return Progress(files=files, unchanged=sweep.unchanged, remaining=remaining)


@operation("source_remove", "free", "operator")
def remove_source(call: Call, request: NamedSource, watcher: SourceWatcher) -> Removed:
    call.runtime.require_unfrozen()
    record = _find(call, watcher, request.source)
    return Removed(id=record.id, chunks=watcher.remove(record))


def _require_addable(call: Call, location: Path) -> None:
    if not location.exists():
        raise SignetError(f"{location} does not exist. Check the path.")
    if not location.is_dir() and not (location.is_file() and location.suffix.lower() in READERS):
        raise SignetError(f"{location} is not a folder, or a {', '.join(READERS)} file.")
    if call.runtime.workspace.root.is_relative_to(location):
        raise SignetError(f"{location} holds Signet's own workspace. Add a narrower folder.")


def _location(call: Call, path: str) -> Path:
    return (call.caller.cwd / Path(path).expanduser()).resolve()


def _owned(call: Call, watcher: SourceWatcher) -> list[SourceRecord]:
    records = watcher.table.all()
    return [record for record in records if record.agent == call.caller.agent]


def _find(call: Call, watcher: SourceWatcher, named: str) -> SourceRecord:
    for record in _owned(call, watcher):
        if record.id == named or Path(record.location) == _location(call, named):
            return record
    raise SignetError(f"There is no source {named!r}. `signet source list` shows them.")


def _summary(call: Call, watcher: SourceWatcher, record: SourceRecord) -> SourceSummary:
    items = watcher.table.items(record.id).values()
    return SourceSummary(
        id=record.id,
        location=record.location,
        project=project_name(call.store, record.project),
        files=len(items),
        chunks=len(watcher.table.chunks(record.id)),
        failed=sum(item.failure is not None for item in items),
        unavailable=watcher.unavailable.get(record.id),
    )


def _step(runtime: Runtime, watcher: SourceWatcher) -> bool:
    return watcher.step()


def _report(call: Call, status: Status, watcher: SourceWatcher) -> None:
    if causes := list(watcher.unavailable.values()):
        status.degrade("source_unavailable", " ".join(causes))


SOURCES = Feature(
    operations=[add_source, list_sources, sync_source, remove_source],
    jobs=[Job(JOB, _step, interval=600)],
    report=_report,
)
