"""Connecting and disconnecting harnesses, and the record of which are connected."""

import os
import shutil
import sysconfig
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from signet_mcp.errors import SignetError
from signet_mcp.features.context.identity import block_change
from signet_mcp.schema import Record, Reply
from signet_mcp.settings_file import SettingsFile
from signet_mcp.setup.prepare import prepare_workspace
from signet_mcp.workspace import Workspace
from signet_sync.errors import SyncError
from signet_sync.harnesses.connection import Connection
from signet_sync.harnesses.hook_io import harness_names
from signet_sync.harnesses.installation import Installation, Launch, detect, locate, locate_all
from signet_sync.harnesses.routes import instruction_file
from signet_sync.harnesses.textfile import Plan

Action = Literal["connect", "disconnect"]


class FileChange(Record):
    path: str
    change: str
    diff: str | None = None


class ConnectionChange(Reply):
    action: Action
    harness: str
    title: str
    dry_run: bool
    changes: list[FileChange]
    notes: list[str]

    @classmethod
    def of(
        cls, action: Action, installation: Installation, plan: Plan, dry_run: bool
    ) -> "ConnectionChange":
        harness = installation.harness
        return cls(
            action=action,
            harness=harness.name,
            title=harness.title,
            dry_run=dry_run,
            changes=[
                FileChange(
                    path=str(each.path), change=each.verb, diff=each.diff() if dry_run else None
                )
                for each in plan.visible()
            ],
            notes=list(harness.notes) if action == "connect" else [],
        )

    def text(self) -> str:
        if self.dry_run and self.changes:
            diffs = "".join(change.diff or "" for change in self.changes)
            return f"{diffs}\nThat is what would {self.action} {self.title}. Nothing was changed."
        if self.changes:
            heading = f"{self.action.capitalize()}ed {self.title}. It applies to new sessions."
        else:
            state = "already connected" if self.action == "connect" else "not connected"
            heading = f"{self.title} is {state}; none of its files need to change."
        return "\n".join([heading, *self.files(), *(f"  Note: {note}" for note in self.notes)])

    def files(self) -> list[str]:
        return [f"  {change.change:<6} {change.path}" for change in self.changes]


class Disconnections(Reply):
    harnesses: list[ConnectionChange]

    def text(self) -> str:
        return "\n".join(each.text() for each in self.harnesses) or "No harness is connected."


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


@dataclass
class Offered:
    """Each harness that was found, by name, under what became of it."""

    connected: list[str] = field(default_factory=list)
    declined: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)


def offer_harnesses(
    connector: Connector, say: Callable[[str], None], agrees: Callable[[str], bool]
) -> Offered:
    """One harness with a broken config does not hold up the others."""
    offered = Offered()
    # A folder can be left over, or shared with another harness; a command is surer.
    found = sorted(connector.unconnected(), key=lambda each: not shutil.which(each.harness.command))
    for installation in [*connector.connected(), *found]:
        try:
            done = _offer(connector, installation, installation in found, say, agrees)
            (offered.connected if done else offered.declined).append(installation.name)
        except SyncError as error:
            say(f"{installation.harness.title} was not connected: {error}")
            offered.failed[installation.name] = str(error)
    if offered == Offered():
        say("No harness was found. `signet connect --print` gives the entry for any MCP client.")
    return offered


def _offer(
    connector: Connector,
    installation: Installation,
    is_new: bool,
    say: Callable[[str], None],
    agrees: Callable[[str], bool],
) -> bool:
    preview = connector.connect(installation, dry_run=True)
    title = preview.title
    if not (preview.changes or is_new):
        say(f"{title}: connected")
        return True
    if is_new:
        heading, verb, done = f"Found {title}. Connecting it will:", "connect", "Connected"
    else:
        heading = f"{title}'s connection is out of date. Updating it will:"
        verb, done = "update", "Updated"
    say("\n".join([heading, *preview.files()]))
    if not agrees(f"{verb.capitalize()} {title}?"):
        say(f"  Left as it is. To {verb} it, run `signet connect {installation.name}`.")
        return False
    notes = connector.connect(installation).notes
    say("\n".join([f"  {done}.", *(f"  Note: {note}" for note in notes)]))
    return True
