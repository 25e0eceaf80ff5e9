"""The identity files, and the managed block that carries them to each harness."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from signet_mcp.core.runtime import Runtime
from signet_mcp.core.vault_values import vault_values
from signet_mcp.personal_files import is_ignored
from signet_mcp.safety.credentials import scrub
from signet_mcp.safety.framing import OPENING, cut_to, defused
from signet_mcp.secrets.known_values import KnownValues
from signet_mcp.settings import PRESETS, IdentitySettings, Settings
from signet_mcp.templates import render
from signet_mcp.text import decode_text
from signet_mcp.workspace import DEFAULT_AGENT, Workspace
from signet_sync.harnesses import textfile
from signet_sync.harnesses.block import read_block, with_block
from signet_sync.harnesses.installation import Installation, locate_all
from signet_sync.harnesses.routes import identity_routes, instruction_file
from signet_sync.harnesses.textfile import Change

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


def wanted_blocks(
    connected: Sequence[Installation], files: Sequence[IdentityFile], memory: str, everywhere: bool
) -> dict[Path, str]:
    """The text for each instruction file, which is empty where there should be no block."""
    routes = identity_routes(connected, [file.path for file in files])
    wanted = {path: "" for route in routes.values() for path in route.stale}
    for installation in connected:
        route, has_hooks = routes[installation.name], installation.harness.hook is not None
        parts = [file.shown() for file in files if route.file and file.path in route.sources]
        if not has_hooks:
            parts.append(render("instructions"))
        if memory and (everywhere or not has_hooks):
            parts.append(memory)
        # With no identity to carry, the file is still free for memory, unless it is a link.
        own = instruction_file(installation)
        if parts and (path := route.file or (own if own in route.stale else None)):
            wanted[path] = "\n\n".join(parts)
    return wanted


def block_change(workspace: Workspace, settings: Settings, joining: Installation) -> Change | None:
    """What gives a harness its block. One with a hand edit is left for the sidecar."""
    path = instruction_file(joining)
    if path is None:
        return None
    block = read_block(path)
    if block and block.edited:
        return None
    memory = "".join(block.text.partition(OPENING)[1:]) if block else ""
    others = [each for each in locate_all(settings.harnesses) if each.name != joining.name]
    secrets = KnownValues(workspace.secrets).current(settings.secrets).values
    files = read_identity(workspace, settings.identity, secrets)
    wanted = wanted_blocks([*others, joining], files, memory, settings.identity.memory_in_block)
    if path not in wanted:
        return None
    before = textfile.read(path)
    return Change(path, before, with_block(before, wanted[path], path))
