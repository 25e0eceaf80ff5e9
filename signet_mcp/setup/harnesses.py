"""Offering to connect the harnesses that are installed."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, field

from signet_mcp.connecting.connector import Connector
from signet_sync.errors import SyncError
from signet_sync.harnesses.installation import Installation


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
    if not (preview.changes or is_new):
        say(f"{preview.title}: connected")
        return True
    say("\n".join([f"Found {preview.title}. Connecting it will:", *preview.files()]))
    if not agrees(f"Connect {preview.title}?"):
        say(f"  Left as it is. To connect it, run `signet connect {installation.name}`.")
        return False
    notes = connector.connect(installation).notes
    say("\n".join(["  Connected.", *(f"  Note: {note}" for note in notes)]))
    return True
