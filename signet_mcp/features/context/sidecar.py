"""When the sidecar acts: on a quiet file, on a change to global memory, and at once on a forget."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from signet_mcp.core.log import explain
from signet_mcp.core.runtime import Runtime
from signet_mcp.core.visibility import is_copied
from signet_mcp.errors import SignetError
from signet_mcp.features.context.compose import ContextParts
from signet_mcp.features.context.memory_file import MemoryFile, global_memory
from signet_mcp.features.knowledge.log import LogEntry, Said
from signet_mcp.workspace import DEFAULT_AGENT, IDENTITY_FILES, MEMORY_FILE
from signet_store.arrays import Labels
from signet_store.evidence import Transition
from signet_store.records import Entry
from signet_sync.errors import SyncError
from signet_sync.harnesses.installation import locate_all
from signet_sync.harnesses.routes import possible_instruction_files
from signet_sync.ignore import IGNORE_FILE
from signet_sync.watcher import Watch, Watcher

IDENTITY_JOB, MEMORY_JOB = "identity_blocks", "memory_files"
# After a pass, so that a stream of saves costs a few passes rather than one each.
REST_SECONDS = 0.5


class Sidecar:
    def __init__(self, runtime: Runtime, context_parts: ContextParts) -> None:
        self._context_parts = context_parts
        self._runtime = runtime
        self._watcher = Watcher()
        self._watches: list[Watch] = []
        self._watched: object = None
        self._memory_in_blocks = ""
        self._transitions = 0
        evidence = runtime.store.evidence
        evidence.on_added.append(self._added)
        evidence.on_changed.append(self._changed)
        evidence.on_transition.append(self._transition)
        context_parts.knowledge.on_written.append(self._logged)

    def close(self) -> None:
        self._watcher.close()

    def sync_identity(self) -> None:
        self._follow_settings()
        with self._runtime.store.lock:
            self._sync_blocks(self._vouched_memory())

    def sync_memory(self) -> None:
        self._each_memory_file(MemoryFile.refresh)
        self._follow_memory_in_blocks()

    def _sync_blocks(self, memory: str) -> None:
        self._context_parts.blocks.sync(memory)
        self._memory_in_blocks = memory

    def _follow_memory_in_blocks(self) -> None:
        with self._runtime.store.lock:
            if (memory := self._vouched_memory()) != self._memory_in_blocks:
                self._sync_blocks(memory)

    def _vouched_memory(self) -> str:
        settings = self._runtime.settings
        connected = locate_all(settings.harnesses)
        if settings.identity.memory_in_block or any(not each.harness.hook for each in connected):
            return global_memory(
                self._runtime, self._context_parts, DEFAULT_AGENT, vouched=True
            ).text()
        return ""

    def _each_memory_file(self, act: Callable[[MemoryFile], None]) -> None:
        problems = []
        for agent in self._runtime.store.agents.all():
            if is_copied(agent):
                continue
            try:
                act(MemoryFile(self._runtime, self._context_parts, agent.name))
            except (SignetError, SyncError, OSError) as error:
                problems.append(explain(error))
        self._context_parts.blocks.journal.trouble("memory_file_failed", problems)

    def _added(self, entries: Sequence[Entry]) -> None:
        if any(e.evidence.kind == "memory" and e.evidence.project is None for e in entries):
            self._runtime.wake(MEMORY_JOB)

    def _changed(self, numbers: Sequence[int]) -> None:
        if self._are_global(numbers):
            self._runtime.wake(MEMORY_JOB)

    def _transition(self, numbers: Sequence[int], transition: Transition) -> None:
        if not self._are_global(numbers):
            return
        self._runtime.wake(MEMORY_JOB)
        if transition in ("forgotten", "purged", "withheld"):
            self._strike_at_commit()

    def _logged(self, entries: Sequence[LogEntry]) -> None:
        bodies = [entry.body for entry in entries]
        if any(not (isinstance(body, Said) and body.standing.scope.project) for body in bodies):
            self._runtime.wake(MEMORY_JOB)
        if any(body.operation == "forget" for body in bodies):
            self._strike_at_commit()

    def _strike_at_commit(self) -> None:
        self._transitions += 1
        self._runtime.store.database.on_commit(partial(self._strike, self._transitions))

    def _strike(self, transition: int) -> None:
        """Once for a whole transaction. What was committed stands, so a fault is only reported."""
        if transition == self._transitions:
            try:
                self._each_memory_file(MemoryFile.strike)
                self._follow_memory_in_blocks()
            except Exception as error:
                self._context_parts.blocks.journal.trouble("memory_file_failed", [explain(error)])

    def _are_global(self, numbers: Sequence[int]) -> bool:
        projects = self._runtime.store.catalog.rows["project"]
        return any(row < len(projects) and projects[row] == Labels.NONE for row in numbers)

    def _follow_settings(self) -> None:
        settings, root = self._runtime.settings, self._runtime.workspace.root
        debounce = settings.identity.debounce_seconds
        if self._watched == (settings.harnesses, debounce):
            return
        while self._watches:
            self._watcher.unwatch(self._watches.pop())
        rules = [self._runtime.workspace.settings_file, root / IGNORE_FILE]
        identity = [root / name for name in IDENTITY_FILES if name != MEMORY_FILE]
        for installation in locate_all(settings.harnesses):
            identity += possible_instruction_files(installation)
        self._watch([*rules, *identity], IDENTITY_JOB, debounce)
        self._watch([*rules, root / MEMORY_FILE], MEMORY_JOB, debounce)
        self._watch([root / "agents"], MEMORY_JOB, debounce, recursive=True)
        self._watched = settings.harnesses, debounce
        self._runtime.wake(MEMORY_JOB)  # For an edit made while nothing watched.

    def _watch(self, paths: list[Path], job: str, debounce: float, recursive: bool = False) -> None:
        watch = self._watcher.watch(
            paths, lambda _: self._runtime.wake(job), debounce=debounce, recursive=recursive
        )
        self._watches.append(watch)


def sync_identity(runtime: Runtime, sidecar: Sidecar) -> bool:
    sidecar.sync_identity()
    return False


def sync_memory(runtime: Runtime, sidecar: Sidecar) -> bool:
    sidecar.sync_memory()
    runtime.activity.stopping.wait(REST_SECONDS)
    return False
