"""The identity files, as harnesses are given them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.context.framing import cut_to, defused
from signet_mcp.personal_files import is_ignored
from signet_mcp.runtime import Runtime
from signet_mcp.safety.credentials import scrub
from signet_mcp.secrets.scrubbing import vault_values
from signet_mcp.sidecar.settings import PRESETS, IdentitySettings
from signet_mcp.templates import render
from signet_mcp.text import decode_text
from signet_mcp.workspace import DEFAULT_AGENT, Workspace
from signet_sync.harnesses import textfile

# Read past the budget, so that a credential that straddles it is still recognised.
SCRUBBED_PAST_BUDGET = 20_000


@dataclass(frozen=True)
class IdentityFile:
    path: Path
    text: str
    budget: int

    def shown(self, length: int | None = None) -> str:
        text = cut_to(self.text, self.budget if length is None else length, self.path)
        return defused(render("identity/file", name=self.path.name, text=text))


def identity_of(runtime: Runtime, agent: str = DEFAULT_AGENT) -> list[IdentityFile]:
    secrets = vault_values(runtime).values
    return read_identity(runtime.workspace, runtime.settings.identity, secrets, agent)


def read_identity(
    workspace: Workspace,
    settings: IdentitySettings,
    secrets: Sequence[str],
    agent: str = DEFAULT_AGENT,
) -> list[IdentityFile]:
    """Those that say something. A named agent's own file stands in for the workspace's."""
    files = []
    for name in PRESETS[settings.preset]:
        own, budget = workspace.identity_file(agent, name), settings.budgets.of(name)
        path = own if own.exists() else workspace.identity_file(DEFAULT_AGENT, name)
        if budget and not is_ignored(workspace, path):
            files.append(IdentityFile(path, _read(path, budget, secrets), budget))
    return [file for file in files if file.text]


def as_text(content: bytes) -> str:
    """However an editor saved it."""
    try:
        text = decode_text(content)
    except UnicodeError:
        text = content.decode("cp1252", "replace")
    return "\n".join(text.splitlines())


def _read(path: Path, budget: int, secrets: Sequence[str]) -> str:
    text = as_text(textfile.read(path) or b"")[: budget + SCRUBBED_PAST_BUDGET]
    scrubbed = scrub(text.replace("\0", ""), secrets).text
    return "\n".join(line.rstrip() for line in scrubbed.split("\n")).strip("\n")
