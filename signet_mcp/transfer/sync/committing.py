"""Auto-commit: the workspace's own files, once they have been left alone for a moment."""

import time

from signet_mcp.runtime import Runtime
from signet_mcp.transfer.sync.files import held_back
from signet_sync.git.history import commit_own_files
from signet_sync.git.own_files import own_files

DEBOUNCE_SECONDS = 5.0


class Committer:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._committed: object = None
        self._seen: object = None
        self._seen_at = 0.0

    def step(self) -> bool:
        if not self._runtime.settings.sync.auto_commit:
            return False
        root = self._runtime.workspace.root
        stamps = [(name, (root / name).stat().st_ctime_ns) for name in own_files(root)]
        if stamps != self._seen:
            self._seen, self._seen_at = stamps, time.monotonic()
        elif stamps != self._committed and time.monotonic() - self._seen_at >= DEBOUNCE_SECONDS:
            commit_own_files(root, held_back(self._runtime))
            self._committed = stamps
        return False
