"""Following the connected harnesses' folders, which catches whatever no hook handed over."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from signet_mcp.capture.backlog import JOB, Backlog, Reading, Survey
from signet_mcp.capture.connections import Connection, connections
from signet_mcp.runtime import Runtime
from signet_sync.watcher import Watch, Watcher

QUIET_SECONDS = 2.0
SETTINGS_QUIET_SECONDS = 0.1


class Watching:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._backlog = runtime.shared(Backlog)
        self._watcher = Watcher()
        self._following = threading.Lock()
        self._watches: list[Watch] = []
        self._recorded: dict[str, dict[str, str]] = {}
        self.connected: dict[str, Connection] = {}
        self._watcher.watch(
            [runtime.workspace.settings_file],
            lambda _: runtime.wake(JOB),
            debounce=SETTINGS_QUIET_SECONDS,
        )

    def close(self) -> None:
        self._watcher.close()

    def is_behind(self) -> bool:
        return self._runtime.settings.harnesses != self._recorded

    def follow_settings(self) -> None:
        """Watch the harnesses that are connected now, and catch up on each."""
        with self._following:
            settings = self._runtime.settings
            if settings.harnesses == self._recorded:
                return
            while self._watches:
                self._watcher.unwatch(self._watches.pop())
            self.connected = connections(self._runtime.workspace, settings)
            self._watches += [self._watch(connection) for connection in self.connected.values()]
            self._backlog.add(*map(Survey, self.connected))
            self._recorded = settings.harnesses

    def _watch(self, connection: Connection) -> Watch:
        installation = connection.installation
        return self._watcher.watch(
            [installation.transcript_root],
            partial(self._changed, connection),
            debounce=QUIET_SECONDS,
            recursive=any("/" in glob for glob in installation.harness.transcripts.globs),
        )

    def _changed(self, connection: Connection, paths: set[Path]) -> None:
        name, backlog = connection.installation.name, self._backlog
        for path in paths:
            # A change to an SQLite store shows in its log first.
            file = path.parent / path.name.removesuffix("-wal")
            if path.is_dir():
                backlog.add(Survey(name))
            elif connection.holds(file):
                backlog.add(Reading(name, file))


@contextmanager
def watching(runtime: Runtime) -> Iterator[None]:
    with closing(runtime.shared(Watching)):
        yield
