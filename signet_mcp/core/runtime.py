"""What the leader holds for as long as it leads."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar, cast

from signet_mcp.erasure.finishing import finish_erasure
from signet_mcp.errors import SignetError
from signet_mcp.leader.activity import Activity
from signet_mcp.leader.tidying import tidy_after_kills
from signet_mcp.settings import Settings
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace
from signet_store.store import Store

Part = TypeVar("Part")


class Runtime:
    def __init__(self, workspace: Workspace, activity: Activity) -> None:
        self.workspace = workspace
        self.activity = activity
        self._settings_file = SettingsFile(workspace.settings_file)
        self._settings_file.read()
        tidy_after_kills(workspace)
        # What is wrong in the background, as `status` shows it: code -> cause and next step.
        self.troubles = finish_erasure(workspace)
        self.store = Store(workspace.database, workspace.backups)
        self.alarms: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._parts: dict[object, Any] = {}

    @property
    def settings(self) -> Settings:
        return self._settings_file.read()

    def shared(self, part: Callable[["Runtime"], Part]) -> Part:
        """The leader's one instance of a feature's state, made on first use."""
        if part not in self._parts:
            with self.store.lock:
                if part not in self._parts:
                    self._parts[part] = part(self)
        return cast(Part, self._parts[part])

    def wake(self, job: str) -> None:
        """Have a background job run now, rather than at its next interval."""
        self.alarms[job].set()

    def require_unfrozen(self) -> None:
        if self.settings.frozen:
            raise SignetError(
                "Memory is frozen, so nothing was changed. "
                "A person can thaw it with `signet config set frozen false`."
            )
