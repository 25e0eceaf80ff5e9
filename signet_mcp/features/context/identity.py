"""What the managed blocks should say. It needs no leader, so `connect` can write one at once."""

from collections.abc import Sequence
from pathlib import Path

from signet_mcp.context.framing import OPENING
from signet_mcp.secrets.known_values import KnownValues
from signet_mcp.settings import Settings
from signet_mcp.sidecar.identity import IdentityFile, read_identity
from signet_mcp.templates import render
from signet_mcp.workspace import Workspace
from signet_sync.harnesses import textfile
from signet_sync.harnesses.block import read_block, with_block
from signet_sync.harnesses.installation import Installation, locate_all
from signet_sync.harnesses.plan import Change
from signet_sync.harnesses.routes import identity_routes, instruction_file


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
