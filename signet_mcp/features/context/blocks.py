"""Keeping each connected harness's managed block current, and the sidecar's journal."""

import hashlib
import json
import time
from collections import deque
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from signet_mcp.core.intake import clean
from signet_mcp.core.log import log
from signet_mcp.core.runtime import Runtime
from signet_mcp.features.context.identity import IdentityFile, identity_of, wanted_blocks
from signet_mcp.features.context.memory_text import keeping_only
from signet_mcp.personal_files import is_ignored
from signet_mcp.settings import PRESETS
from signet_mcp.workspace import IDENTITY_FILES, MEMORY_FILE, Workspace
from signet_store.files import publish
from signet_sync.errors import SyncError
from signet_sync.harnesses import textfile
from signet_sync.harnesses.block import read_block, write_block
from signet_sync.harnesses.installation import Installation, locate, locate_all
from signet_sync.harnesses.receipt import connected_workspace
from signet_sync.harnesses.routes import identity_routes

KEPT_EVENTS = 200


class Journal:
    def __init__(self, runtime: Runtime) -> None:
        self._troubles = runtime.troubles
        self.events: deque[tuple[float, str]] = deque(maxlen=KEPT_EVENTS)

    def note(self, event: str) -> None:
        log.info("%s", event)
        self.events.append((time.time(), event))

    def trouble(self, code: str, problems: list[str]) -> None:
        """Show `problems` in `status` until a later call has none."""
        advice = " ".join(problems)
        if not advice:
            self._troubles.pop(code, None)
        elif self._troubles.get(code) != advice:
            self._troubles[code] = advice
            self.note(advice)


def keep_copy(folder: Path, name: str, content: bytes) -> Path:
    """Named for its content, so that doing it again after a crash makes no second copy."""
    folder.mkdir(mode=0o700, exist_ok=True)
    path = folder / f"{name}-{hashlib.sha256(content).hexdigest()[:8]}.md"
    publish(path, content)
    return path


def set_aside_folder(workspace: Workspace) -> Path:
    return workspace.memory / "set-aside"


@dataclass(frozen=True)
class _Rewrite:
    at: float
    before: str
    # The harnesses that were already running when a starting leader caught up.
    running: set[str]


class ManagedBlocks:
    """Use it under the store's lock."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self.journal = Journal(runtime)
        self._rewrites: dict[Path, _Rewrite] = {}
        self._caught_up = False

    def sync(self, memory: str) -> None:
        """One file's fault is reported, and does not hold up the others."""
        settings, started_at = self._runtime.settings, time.time()
        connected, problems = self._connected()
        files = identity_of(self._runtime) if connected else []
        everywhere = settings.identity.memory_in_block
        for path, text in wanted_blocks(connected, files, memory, everywhere).items():
            try:
                self._write(path, text)
            except SyncError as error:
                problems.append(str(error))
        self._caught_up = True
        self.journal.trouble("identity_sync_failed", problems)
        with_files = [each.name for each in connected if each.harness.instructions]
        self._leave_note(started_at, [] if problems else with_files)

    def missed(self, harness: str, agent: str, launched_at: float) -> list[IdentityFile]:
        """The files that a session which is starting did not get, or got an older version of."""
        recorded = self._runtime.settings.harnesses
        connected = locate_all(recorded) + ([] if harness in recorded else [locate(harness)])
        shared = [file.path for file in identity_of(self._runtime)]
        route = identity_routes(connected, shared)[harness]
        seen = self._as_read(route.file, harness, launched_at) if route.file else ""
        return [
            file
            for file in identity_of(self._runtime, agent)
            if (file.path in route.sources or file.path not in shared) and file.shown() not in seen
        ]

    def _connected(self) -> tuple[list[Installation], list[str]]:
        """Less any that was uninstalled, or that has another workspace, which would write back."""
        ours, problems, root = [], [], self._runtime.workspace.root
        for each in locate_all(self._runtime.settings.harnesses):
            if (workspace := connected_workspace(each) or root) != root:
                problems.append(
                    f"{each.harness.title} now gets its identity from {workspace}. "
                    f"To take it back, run `signet connect {each.name}`."
                )
            elif each.folder.is_dir():
                ours.append(each)
        return ours, problems

    def _as_read(self, path: Path, harness: str, launched_at: float) -> str:
        """The block as the harness read it, which it does before it runs any hook."""
        rewrite = self._rewrites.get(path)
        if rewrite and (launched_at < rewrite.at or harness in rewrite.running):
            rewrite.running.discard(harness)
            return rewrite.before
        try:
            block = read_block(path)
        except SyncError:
            return ""
        return block.text if block else ""

    def _write(self, path: Path, text: str) -> None:
        if not text and b"<!-- signet:" not in (textfile.read(path) or b""):
            return
        block = read_block(path)
        if write_block(path, text, partial(self._set_aside, path)):
            attached = [] if self._caught_up else list(self._runtime.activity.attached.values())
            running = {str(caller.get("harness")) for caller in attached}
            self._rewrites[path] = _Rewrite(time.time(), block.text if block else "", running)
            self.journal.note(f"{'Synced' if text else 'Removed the block from'} {path}")

    def _set_aside(self, path: Path, edited: str) -> None:
        """Without its memories, which a later forget would not reach there."""
        text = clean(self._runtime, keeping_only(edited, ()))
        name = f"{path.parent.name.lstrip('.')}-{path.stem}"
        copy = keep_copy(set_aside_folder(self._runtime.workspace), name, f"{text}\n".encode())
        self.journal.note(f"A hand edit inside the block in {path} was set aside in {copy}")

    def _leave_note(self, synced_at: float, harnesses: list[str]) -> None:
        """For a hook that has to do without the leader."""
        workspace, settings = self._runtime.workspace, self._runtime.settings.identity
        chosen = [MEMORY_FILE, *filter(settings.budgets.of, PRESETS[settings.preset])]
        left_out = [
            name
            for name in IDENTITY_FILES
            if name not in chosen or is_ignored(workspace, workspace.root / name)
        ]
        note = {"at": synced_at, "harnesses": harnesses, "left_out": left_out}
        if workspace.run.is_dir():
            workspace.sync_note.write_text(json.dumps(note), encoding="utf-8")
