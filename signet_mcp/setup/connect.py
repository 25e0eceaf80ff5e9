"""A workspace's connections: what each harness needs, and the record of which have it."""

import os
import shutil
import sysconfig
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.connecting.outcome import ConnectionChange, Disconnections
from signet_mcp.connecting.preparing import prepare_workspace
from signet_mcp.errors import SignetError
from signet_mcp.settings_file import SettingsFile
from signet_mcp.sidecar.wanted import block_change
from signet_mcp.workspace import Workspace
from signet_sync.harnesses.connection import Connection
from signet_sync.harnesses.hook_io import harness_names
from signet_sync.harnesses.installation import Installation, detect, locate, locate_all
from signet_sync.harnesses.launch import Launch
from signet_sync.harnesses.routes import instruction_file


class Connector:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.launch = Launch(signet_command(), workspace.root)
        self._settings = SettingsFile(workspace.settings_file)

    def connected(self) -> list[Installation]:
        return locate_all(self._settings.read().harnesses)

    def unconnected(self) -> list[Installation]:
        return [found for found in detect() if found.name not in self._settings.read().harnesses]

    def find(self, name: str) -> Installation:
        """The harness as this shell would run it."""
        found, recorded = locate(name), self._recorded(name)
        if recorded.folder.resolve() != found.folder.resolve() and recorded.folder.is_dir():
            raise SignetError(
                f"{found.harness.title} is connected in {recorded.folder}, but from here it uses "
                f"{found.folder}. To move it, first run `signet disconnect {name}`."
            )
        return found

    def connect(self, installation: Installation, *, dry_run: bool = False) -> ConnectionChange:
        since = self._recorded(installation.name).connected_at or datetime.now(UTC)
        block = block_change(self.workspace, self._settings.read(), installation)
        plan = Connection(installation, self.launch).plan_connect(block)
        if not dry_run:
            prepare_workspace(self.workspace)
            plan.apply()
            self._record(installation.name, replace(installation, connected_at=since).recorded())
        return ConnectionChange.of("connect", installation, plan, dry_run)

    def disconnect(self, name: str, *, dry_run: bool = False) -> ConnectionChange:
        installation, recorded = self._recorded(name), self._settings.read().harnesses.get(name)
        others = (instruction_file(other) for other in self.connected() if other.name != name)
        shared = frozenset(file.resolve() for file in others if file)
        plan = Connection(installation, self.launch).plan_disconnect(keep=shared)
        if not dry_run:
            self._record(name, None)  # First, so that the sidecar does not write the block again.
            try:
                plan.apply()
            except BaseException:
                self._record(name, recorded)
                raise
        return ConnectionChange.of("disconnect", installation, plan, dry_run)

    def disconnect_all(self, *, dry_run: bool = False) -> Disconnections:
        """Every harness is looked at, since the settings may have lost the record of one."""
        outcomes = (self.disconnect(name, dry_run=dry_run) for name in harness_names())
        return Disconnections(harnesses=[each for each in outcomes if each.changes])

    def _recorded(self, name: str) -> Installation:
        return locate(name, self._settings.read().harnesses.get(name))

    def _record(self, name: str, places: dict[str, str] | None) -> None:
        if self._settings.read().harnesses.get(name) != places:
            self._settings.set(f"harnesses.{name}", places)


def signet_command() -> Path:
    """The command of this installation, under one name however it was started."""
    user_scheme = sysconfig.get_preferred_scheme("user")
    folders = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", user_scheme)]
    command = shutil.which("signet", path=os.pathsep.join(folders)) or shutil.which("signet")
    if command is None:
        raise SignetError("The `signet` command cannot be found. Install Signet again.")
    return Path(command).absolute()
