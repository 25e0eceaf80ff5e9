"""What every feature is given: the workspace, its settings, the store and the leader's activity."""

import threading
from collections import defaultdict

from signet_mcp.core.activity import Activity
from signet_mcp.errors import SignetError
from signet_mcp.secrets.known_values import KnownValues
from signet_mcp.settings import Settings
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace
from signet_store.store import Store


class Runtime:
    def __init__(
        self, workspace: Workspace, settings_file: SettingsFile, store: Store, activity: Activity
    ) -> None:
        self.workspace = workspace
        self.store = store
        self.activity = activity
        self.known_values = KnownValues(workspace.secrets)
        # What is wrong in the background, as `status` shows it: code -> cause and next step.
        self.troubles: dict[str, str] = {}
        self.alarms: defaultdict[str, threading.Event] = defaultdict(threading.Event)
        self._settings_file = settings_file

    @property
    def settings(self) -> Settings:
        return self._settings_file.read()

    def wake(self, job: str) -> None:
        """Have a background job run now, rather than at its next interval."""
        self.alarms[job].set()

    def require_unfrozen(self) -> None:
        if self.settings.frozen:
            raise SignetError(
                "Memory is frozen, so nothing was changed. "
                "A person can thaw it with `signet config set frozen false`."
            )
