"""The operations behind `signet source`."""

import hashlib
import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from signet_mcp import schema as args
from signet_mcp.core.feature import Feature, Job
from signet_mcp.core.intake import credentials_in, require_plain_project
from signet_mcp.core.operation import Call, operation
from signet_mcp.core.projects import (
    ensure_project,
    ensure_project_of_remote,
    find_project,
    project_name,
)
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.status import SourceStatus, Status
from signet_mcp.errors import SignetError
from signet_mcp.features.sources.sweep import FileResult
from signet_mcp.features.sources.watch import JOB, POLL_JOB, SURVEY_SECONDS, SourceWatcher
from signet_mcp.schema import Reply, Request
from signet_mcp.text import counted, unbroken
from signet_store.sources import SourceRecord
from signet_sync.errors import SyncError
from signet_sync.sources.commits import PREFIX
from signet_sync.sources.discord.export import ExportSource
from signet_sync.sources.formats import READERS
from signet_sync.sources.kinds import EXPORT, is_remote, locate, written_location
from signet_sync.sources.remote import KEPT, RateLimited, RemoteSource
from signet_sync.sources.source import Source, SourceUnavailable

CALL_SECONDS = 1.0
RESULTS_PER_CALL = 1000


class SourceSummary(SourceStatus):
    id: str
    project: str | None
    noun: str
    files: int  # Its items, whatever their noun.
    chunks: int

    def line(self) -> str:
        tally = f"{counted(self.files, self.noun)}, {counted(self.chunks, 'chunk')}"
        fault = "".join(f"\n  {each}" for each in (self.unavailable, self.incomplete) if each)
        place = unbroken(f"{self.location} ({self.project or 'global'})")
        return f"{self.id} {place}: {tally}, {self.state()}{fault}"


class SourceList(Reply):
    sources: list[SourceSummary]

    def text(self) -> str:
        lines = [source.line() for source in self.sources]
        return "\n".join(lines) or "No sources. Add one with `signet source add PATH`."


class AddedSource(SourceList):
    notes: list[str]


class AddSource(Request):
    path: args.Sentence
    scope: Literal["project", "global"] = "project"
    project: args.Sentence | None = None
    secret: args.Sentence | None = None
    api_url: args.Sentence | None = None
    variables: dict[str, str] = Field(default_factory=dict, repr=False)


class NamedSource(Request):
    source: args.Sentence


class SyncSource(NamedSource):
    # How many results the caller has had. None starts a new sweep.
    seen: args.Offset | None = None
    full: bool = False
    variables: dict[str, str] = Field(default_factory=dict, repr=False)


class RemoveSource(NamedSource):
    # Return after one slice, for a caller that shows progress.
    partly: bool = False


class Progress(Reply):
    files: list[FileResult]
    noun: str
    indexed: int
    removed: int
    failed: int
    unchanged: int
    skipped: list[str]
    remaining: int
    reading: bool
    remote: bool
    problems: list[str]
    limited_until: args.Timestamp | None

    def text(self) -> str:
        if self.remote:  # A service does not say how much is left.
            return f"{self.indexed:,} indexed and {self.unchanged:,} unchanged so far"
        return f"{self.indexed:,} indexed, {counted(self.remaining, self.noun)} to go"


class Removed(Reply):
    id: str
    chunks: int
    remaining: int | None = None

    def text(self) -> str:
        if self.remaining:
            return f"Removing {self.id}: {counted(self.remaining, 'chunk')} to go"
        chunks = counted(self.chunks, "chunk")
        return f"Removed {self.id} and its {chunks}. The source itself is untouched."


@operation("source_add", "free", "operator")
def add_source(call: Call, request: AddSource, watcher: SourceWatcher) -> AddedSource:
    """Not a `write`, because it may run git or call a service."""
    call.runtime.require_unfrozen()
    location, table = locate(request.path, Path(call.caller.cwd)), watcher.table
    record = SourceRecord(_id_of(call, location), location, call.caller.agent, None)
    notes: list[str] = []
    if is_remote(location):
        record, notes = _reached(call, request, watcher, table.find(record.id) or record)
        watcher.leave_to_caller(record.id)
    elif request.secret or request.api_url:
        raise SignetError(f"{location} is on this machine. Leave out --secret and --api-url.")
    elif location.startswith(EXPORT):
        ExportSource(Path(location.removeprefix(EXPORT))).check()
    elif not location.startswith(PREFIX):
        _require_addable(call, Path(location))
    source = watcher.source(record)
    watcher.purge(record.id, math.inf)  # What an unfinished removal has left.
    with call.store.transaction():
        record = replace(record, project=_project_of(call, request, location, source))
        for other in _owned(call, watcher):
            if other.location == location and other.project == record.project:
                table.update(other.id, secret=record.secret, api_url=record.api_url)
                return _added(call, request, watcher, other, notes)
            if _overlap(location, other.location):
                raise SignetError(
                    f"{location} overlaps the source {other.location}, so its {source.noun}s would "
                    f"appear twice. Run `signet source remove {other.id}` first."
                )
        table.save(record)
        table.adopt_chunks(record, source.address("").rstrip("/"))
        return _added(call, request, watcher, record, notes)


@operation("source_list", "read", "operator")
def list_sources(call: Call, request: Request, watcher: SourceWatcher) -> SourceList:
    return SourceList(sources=[_summary(call, watcher, record) for record in _owned(call, watcher)])


@operation("source_sync", "free", "operator")
def sync_source(call: Call, request: SyncSource, watcher: SourceWatcher) -> Progress:
    call.runtime.require_unfrozen()
    seen = request.seen or 0
    watcher.variables.update(request.variables)
    ids = _ids_named(call, request.source)
    if not (record := next((r for r in _owned(call, watcher) if r.id in ids), None)):
        raise _unknown(request.source)
    try:
        afresh = request.seen is None
        sweep = watcher.sweep(record, afresh=afresh, seconds=CALL_SECONDS, full=request.full)
    finally:  # The job finishes the sweep if this caller does not.
        call.runtime.wake(POLL_JOB if is_remote(record.location) else JOB)
    with watcher.lock:
        files = sweep.results[seen : seen + RESULTS_PER_CALL]
        return Progress(
            files=files,
            noun=sweep.source.noun,
            indexed=sweep.counts["indexed"],
            removed=sweep.counts["removed"],
            failed=sweep.counts["failed"],
            unchanged=sweep.unchanged,
            skipped=sweep.skipped,
            remaining=len(sweep.waiting) + len(sweep.results[seen + len(files) :]),
            reading=not sweep.is_over,
            remote=is_remote(record.location),
            problems=sweep.problems,
            limited_until=sweep.limited_until,
        )


@operation("source_remove", "free", "operator")
def remove_source(call: Call, request: RemoveSource, watcher: SourceWatcher) -> Removed:
    """Asked again, it finishes the purge if need be, and gives the same answer."""
    call.runtime.require_unfrozen()
    ids = _ids_named(call, request.source)
    if record := next((each for each in _owned(call, watcher) if each.id in ids), None):
        watcher.remove(record)
        ids = [record.id]
    removed = watcher.table.removed(call.caller.agent)
    if not (source := next((each for each in ids if each in removed), None)):
        raise _unknown(request.source)
    remaining = watcher.purge(source, CALL_SECONDS if request.partly else math.inf)
    call.runtime.wake(JOB)
    return Removed(id=source, chunks=removed[source], remaining=remaining or None)


def _added(
    call: Call, request: AddSource, watcher: SourceWatcher, record: SourceRecord, notes: list[str]
) -> AddedSource:
    summary, here = _summary(call, watcher, record), find_project(call.store, call.caller.cwd)
    is_elsewhere = record.project not in (None, here and here.id) and not request.project
    if is_elsewhere and is_remote(record.location):
        notes.append(
            f"It belongs to {summary.project}, the project with that remote, so search it from a "
            "clone. To search it here, remove it and add it with --global or --project."
        )
    return AddedSource(sources=[summary], notes=notes)


def _reached(
    call: Call, request: AddSource, watcher: SourceWatcher, record: SourceRecord
) -> tuple[SourceRecord, list[str]]:
    """The record with the way to its service, once that has been seen to work, and any advice."""
    for name, value in (("--secret", request.secret), ("--api-url", request.api_url)):
        if value and credentials_in(call.runtime, value):
            raise SignetError(
                f"{name} holds a credential. Store it with `signet secret put NAME`, "
                "and give --secret NAME."
            )
    watcher.variables.update(request.variables)
    secret, api_url = request.secret or record.secret, request.api_url or record.api_url
    source = watcher.source(record := replace(record, secret=secret, api_url=api_url))
    assert isinstance(source, RemoteSource)
    try:
        if not (record.limited_until and record.limited_until > call.now):
            source.check()
    except RateLimited as limit:
        return replace(record, limited_until=watcher.end_of(limit, record.id)), []
    except SourceUnavailable as error:
        raise SignetError(str(error).replace(f" {KEPT}", "")) from error
    for other in _owned(call, watcher):
        if source.identity and other.identity == source.identity and other.id != record.id:
            raise SignetError(
                f"{record.location} is already read, as {other.location}. To list it by its new "
                f"name, run `signet source remove {other.id}` first."
            )
    return replace(record, identity=source.identity or record.identity), list(source.advice)


def _project_of(call: Call, request: AddSource, location: str, source: Source) -> str | None:
    if request.scope == "global":
        return None
    require_plain_project(call.runtime, request.project)
    folder = call.caller.cwd
    if not request.project:
        if isinstance(source, RemoteSource) and (remote := source.git_remote()):
            return ensure_project_of_remote(call.store, folder, remote).id
        folder = location.removeprefix(PREFIX) if location.startswith(PREFIX) else folder
    return ensure_project(call.store, folder, request.project).id


def _require_addable(call: Call, location: Path) -> None:
    if not location.is_dir() and not (location.is_file() and location.suffix.lower() in READERS):
        raise SignetError(f"{location} is not a folder, or a {', '.join(READERS)} file.")
    if call.runtime.workspace.root.is_relative_to(location):
        raise SignetError(f"{location} holds Signet's own workspace. Add a narrower folder.")


def _overlap(one: str, other: str) -> bool:
    """Folders overlap when nested. A repository inside another has commits of its own."""
    if one.startswith(PREFIX) or other.startswith(PREFIX):
        return one == other
    return Path(one).is_relative_to(other) or Path(other).is_relative_to(one)


def _id_of(call: Call, location: str) -> str:
    return f"s_{hashlib.sha256(f'{call.caller.agent}/{location}'.encode()).hexdigest()[:8]}"


def _ids_named(call: Call, named: str) -> list[str]:
    """The ids that an id or a location may mean. The source need not exist any more."""
    written = written_location(named, Path(call.caller.cwd))
    locations = [written, f"{EXPORT}{written}"]
    with suppress(SyncError):
        locations.append(locate(named, Path(call.caller.cwd)))
    return [named, *(_id_of(call, location) for location in locations)]


def _unknown(named: str) -> SignetError:
    return SignetError(f"There is no source {named!r}. `signet source list` shows them.")


def _owned(call: Call, watcher: SourceWatcher) -> list[SourceRecord]:
    records = watcher.table.all()
    return [record for record in records if record.agent == call.caller.agent]


def _summary(call: Call, watcher: SourceWatcher, record: SourceRecord) -> SourceSummary:
    counts = watcher.table.counts(record.id)
    is_limited = record.limited_until and record.limited_until > call.now
    return SourceSummary(
        id=record.id,
        location=record.location,
        project=project_name(call.store, record.project),
        noun=watcher.source(record).noun,
        files=counts.items,
        chunks=counts.chunks,
        failed=counts.failed,
        read_at=record.read_at,
        remaining=watcher.remaining(record.id),
        unavailable=record.unavailable,
        incomplete=record.incomplete,
        reading=(is_remote(record.location) and watcher.is_under_way(record.id)) or None,
        limited_until=record.limited_until if is_limited else None,
    )


def _step(runtime: Runtime, watcher: SourceWatcher) -> bool:
    return watcher.step()


def _poll(runtime: Runtime, watcher: SourceWatcher) -> bool:
    watcher.poll()
    return False  # It sets its own alarm, so polls that find nothing do not keep a leader alive.


def _report(call: Call, status: Status, watcher: SourceWatcher) -> None:
    status.sources = [_summary(call, watcher, record) for record in _owned(call, watcher)]
    if causes := [each.unavailable for each in watcher.table.all() if each.unavailable]:
        status.degrade("source_unavailable", " ".join(causes))
    if causes := [each.incomplete for each in watcher.table.all() if each.incomplete]:
        status.degrade("source_incomplete", " ".join(causes))


SOURCES = Feature(
    operations=[add_source, list_sources, sync_source, remove_source],
    jobs=[Job(JOB, _step, interval=SURVEY_SECONDS), Job(POLL_JOB, _poll, interval=SURVEY_SECONDS)],
    report=_report,
)
