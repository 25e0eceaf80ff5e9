"""Which harnesses to read, and from when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from signet_mcp.settings import Settings
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace
from signet_sync.harnesses.installation import Installation, locate, locate_all
from signet_sync.transcripts import HARNESSES


@dataclass(frozen=True)
class Connection:
    installation: Installation
    since: datetime  # What was said before this is history, which only an import brings in.

    def holds(self, path: Path) -> bool:
        inner = path.relative_to(self.installation.transcript_root)
        globs = self.installation.transcripts.globs
        return any(inner.match(glob) and len(inner.parts) == glob.count("/") + 1 for glob in globs)


def connections(workspace: Workspace, settings: Settings) -> dict[str, Connection]:
    return {
        each.name: Connection(each, each.connected_at or _settings_written_at(workspace))
        for each in locate_all(settings.harnesses)
        if each.harness.transcripts
    }


def installations(workspace: Workspace, names: Sequence[str]) -> list[Installation]:
    """The named harnesses, or all of them, connected or not."""
    recorded = SettingsFile(workspace.settings_file).read().harnesses
    return [locate(name, recorded.get(name)) for name in names or HARNESSES]


def _settings_written_at(workspace: Workspace) -> datetime:
    return datetime.fromtimestamp(workspace.settings_file.stat().st_mtime, UTC)
