"""Watches files and folders, and calls back once they have been quiet for a moment."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import BaseObserver, ObservedWatch
from watchdog.observers.polling import PollingObserver

log = logging.getLogger("signet.watcher")

# Opening and closing are left out: a callback that reads the file would set itself off again.
_CHANGES: list[type[events.FileSystemEvent]] = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent),
    *(events.DirDeletedEvent, events.EventsLostEvent),
]
_POLL_SECONDS = 2.0
_LONGEST_WAIT = 5
"""A file that never falls quiet is reported after this many debounce periods."""
SURVEY_SECONDS = 60.0
_SURVEY_CPU_SHARE = 0.002
"""Surveys of a large tree are spaced out, so that they take no more than this share of a core."""
_NOT_SURVEYED = (".git", "node_modules", ".venv")
_CLOCK_SLACK = 0.05
"""A file's time comes from a coarser clock than ours."""

Anchor = tuple[Path, bool, int]
"""An existing folder that is watched for a target: its path, whether recursively, its inode."""


@dataclass(eq=False)
class Watch:
    targets: list[Path]
    callback: Callable[[set[Path]], None]
    debounce: float
    recursive: bool
    changed: set[Path] = field(default_factory=set)
    first_change: float = 0.0
    due: float | None = None
    aliases: list[tuple[Path, Path]] = field(default_factory=list)
    """Each place where a target's changes show, with that target: links lead elsewhere."""
    surveyed_at: float = field(default_factory=time.time)
    present: set[Path] = field(default_factory=set)
    """The targets that existed at `surveyed_at`."""

    def survey(self) -> set[Path]:
        """What has changed since the last survey, going by the files' own times."""
        since, self.surveyed_at = self.surveyed_at - _CLOCK_SLACK, time.time()
        before, self.present = self.present, set(filter(os.path.exists, self.targets))
        return (before ^ self.present) | {
            Path(path)
            for target in self.present
            for path, changed_at in _change_times(str(target), self.recursive)
            if since <= changed_at <= self.surveyed_at
        }

    def notice(self, path: Path, structural: bool) -> None:
        for place, target in self.aliases:
            if path == place or path.parent == place or (self.recursive and place in path.parents):
                self.add(target / path.relative_to(place))
            elif structural and path in place.parents and place.exists():
                self.add(target)

    def add(self, path: Path) -> None:
        now = time.monotonic()
        if not self.changed:
            self.first_change = now
        self.changed.add(path)
        self.due = min(now + self.debounce, self.first_change + self.debounce * _LONGEST_WAIT)


class Watcher(events.FileSystemEventHandler):
    """Callbacks run one at a time on the watcher's thread, and get the paths that changed.

    Where single changes are unknown (events were lost, or a folder has just appeared), the path
    given is a folder or the watched path itself: look at all of it.

    A slow survey makes up for events that never come, so a change may be reported twice. macOS
    sends none for a file that its writer holds open, or for a new folder in a shallow watch.
    """

    def __init__(
        self,
        observer: Callable[[], BaseObserver] = Observer,
        survey_seconds: float = SURVEY_SECONDS,
    ) -> None:
        self._survey_seconds = survey_seconds
        self._survey_at = time.monotonic() + survey_seconds
        self._new_observer = observer
        self._observers: dict[bool, BaseObserver] = {}
        self._scheduled: dict[Anchor, tuple[BaseObserver, ObservedWatch]] = {}
        self._watches: list[Watch] = []
        self._state = threading.Condition()
        self._scheduling = threading.Lock()
        self._deleted: set[Path] = set()
        self._moved = self._closed = False
        self._thread = threading.Thread(target=self._run, name="watcher", daemon=True)
        self._thread.start()

    def watch(
        self,
        paths: Iterable[Path],
        callback: Callable[[set[Path]], None],
        *,
        debounce: float = 2.0,
        recursive: bool = False,
    ) -> Watch:
        """Watch files or folders, which need not exist yet, from the moment that this returns."""
        watch = Watch([path.absolute() for path in paths], callback, debounce, recursive)
        watch.present = set(filter(os.path.exists, watch.targets))
        with self._state:
            self._watches.append(watch)
        self._anchor(announce=False)
        return watch

    def unwatch(self, watch: Watch) -> None:
        with self._state:
            self._watches.remove(watch)
        self._anchor(announce=False)

    def close(self) -> None:
        with self._state:
            self._closed = True
            self._state.notify()
        if threading.current_thread() is not self._thread:
            self._thread.join()
        with self._scheduling:
            for observer in self._observers.values():
                observer.stop()
                observer.join()
            self._observers.clear()

    def dispatch(self, event: events.FileSystemEvent) -> None:
        """Only take note: this runs on watchdog's thread, which an exception would end."""
        structural = event.is_directory or isinstance(event, events.EventsLostEvent)
        paths = [Path(str(path)) for path in (event.src_path, event.dest_path) if path]
        with self._state, suppress(OSError):
            for watch in self._watches:
                for path in paths:
                    watch.notice(path, structural)
            self._moved |= structural
            if isinstance(event, events.DirDeletedEvent):
                self._deleted.add(paths[0])
            self._state.notify()

    def _run(self) -> None:
        while (ready := self._wait()) is not None:
            if time.monotonic() >= self._survey_at:
                self._survey()
            try:
                self._anchor(announce=True)
            except OSError:
                log.exception("Could not follow a change of folders")
            for watch, changed in ready:
                try:
                    watch.callback(changed)
                except Exception:
                    log.exception("A watcher callback failed")

    def _survey(self) -> None:
        started = time.thread_time()
        with self._state:
            watches = list(self._watches)
        for watch in watches:
            changed = watch.survey()
            with self._state:
                for path in changed:
                    watch.add(path)
        rest = (time.thread_time() - started) / _SURVEY_CPU_SHARE
        self._survey_at = time.monotonic() + max(rest, self._survey_seconds)

    def _wait(self) -> list[tuple[Watch, set[Path]]] | None:
        """Sleep until a callback or survey is due, or folders have moved. None once closed."""
        with self._state:
            while not self._closed:
                now = time.monotonic()
                waiting = {watch: watch.due - now for watch in self._watches if watch.due}
                ready = [(watch, watch.changed) for watch, left in waiting.items() if left <= 0]
                if ready or self._moved or now >= self._survey_at:
                    self._moved = False
                    for watch, _ in ready:
                        watch.changed, watch.due = set(), None
                    return ready
                self._state.wait(min([*waiting.values(), self._survey_at - now]))
        return None

    def _anchor(self, announce: bool) -> None:
        """Move the system's watches to where the targets now are, until nothing moves."""
        with self._scheduling:
            if announce:
                with self._state:
                    deleted, self._deleted = self._deleted, set()
                # A folder that is made again can have its old inode, but not its old watch.
                self._unschedule({anchor for anchor in self._scheduled if anchor[0] in deleted})
            while not self._closed and (wanted := self._wanted()).keys() != self._scheduled.keys():
                self._unschedule(self._scheduled.keys() - wanted.keys())
                for anchor in wanted.keys() - self._scheduled.keys():
                    self._schedule(anchor)
                    if announce:  # Something may have been written before the watch began.
                        self._announce(wanted[anchor])

    def _wanted(self) -> dict[Anchor, list[tuple[Watch, Path]]]:
        wanted: dict[Anchor, list[tuple[Watch, Path]]] = {}
        with self._state:
            for watch in self._watches:
                watch.aliases = [(p, target) for target in watch.targets for p in _places(target)]
                for place, _ in watch.aliases:
                    for anchor in _anchors(place, watch.recursive):
                        wanted.setdefault(anchor, []).append((watch, place))
        return wanted

    def _announce(self, places: list[tuple[Watch, Path]]) -> None:
        with self._state:
            for watch, place in places:
                if place.exists():
                    watch.notice(place, structural=False)

    def _unschedule(self, anchors: set[Anchor]) -> None:
        for anchor in anchors:
            observer, scheduled = self._scheduled.pop(anchor)
            if not anchor[0].exists():  # Its last events may still be queued, and go with it.
                with self._state:
                    for watch in self._watches:
                        watch.notice(anchor[0], structural=False)
            with suppress(KeyError):
                observer.unschedule(scheduled)

    def _schedule(self, anchor: Anchor) -> None:
        try:
            self._scheduled[anchor] = self._observe(anchor, polling=False)
        except FileNotFoundError:
            pass  # It has just gone again; the next round watches its parent.
        except OSError as error:
            log.warning("Polling %s, since it cannot be watched: %s", anchor[0], error)
            self._scheduled[anchor] = self._observe(anchor, polling=True)

    def _observe(self, anchor: Anchor, polling: bool) -> tuple[BaseObserver, ObservedWatch]:
        if polling not in self._observers:
            observer = PollingObserver(timeout=_POLL_SECONDS) if polling else self._new_observer()
            observer.start()
            self._observers[polling] = observer
        observer = self._observers[polling]
        folder, recursive, _ = anchor
        return observer, observer.schedule(self, folder, recursive=recursive, event_filter=_CHANGES)


def _change_times(target: str, recursive: bool) -> Iterator[tuple[str, float]]:
    """A folder's time shows a deletion. Unlike mtime, ctime is not kept by a copy or move."""
    with suppress(OSError):
        yield target, os.stat(target).st_ctime  # noqa: PTH116
    for folder, folders, files in os.walk(target):
        folders[:] = [name for name in folders if recursive and name not in _NOT_SURVEYED]
        for name in (*folders, *files):
            with suppress(OSError):
                yield (path := f"{folder}/{name}"), os.lstat(path).st_ctime


def _places(target: Path) -> set[Path]:
    """Where a link stands and where it leads; the same place for anything else."""
    return {Path(os.path.realpath(target.parent)) / target.name, Path(os.path.realpath(target))}


def _anchors(place: Path, recursive: bool) -> list[Anchor]:
    """The nearest folder above, which sees the place come and go, and the place if a folder."""
    above = next((folder for folder in place.parents if folder.is_dir()), place)
    anchors = []
    for folder, deep in ((above, False), (place, recursive)):
        with suppress(OSError):
            if folder.is_dir() and not folder.is_symlink():
                anchors.append((folder, deep, folder.stat().st_ino))
    return anchors
