"""The `signet://` resources."""

import json
from collections.abc import Sequence
from urllib.parse import unquote

from signet_mcp.errors import SignetError
from signet_mcp.secrets.presence import holds_secrets
from signet_mcp.transport.client import LeaderClient
from signet_mcp.workspace import IDENTITY_FILES, Workspace

MARKDOWN, JSON, PLAIN = "text/markdown", "application/json", "text/plain"
STATUS = "signet://status"
IDENTITY = {f"signet://identity/{name}": name for name in IDENTITY_FILES}
# URI prefix -> the argument that follows it, the operation that reads it, and what it is.
TEMPLATES = {
    "signet://memory/": ("id", "memory_get", "One memory, by id."),
    "signet://entity/": ("name", "entity_resource", "What is known of an entity, by name."),
}

LISTED = [
    *({"uri": uri, "name": name, "mimeType": MARKDOWN} for uri, name in IDENTITY.items()),
    {"uri": STATUS, "name": "status", "mimeType": JSON},
]
LISTED_TEMPLATES = [
    {
        "uriTemplate": f"{prefix}{{{argument}}}",
        "name": prefix.split("/")[-2],
        "description": description,
        "mimeType": PLAIN,
    }
    for prefix, (argument, _, description) in TEMPLATES.items()
]


def read_resource(leader: LeaderClient, uri: str) -> tuple[str, str]:
    """The text and its media type."""
    if uri in IDENTITY:
        return _identity(leader, IDENTITY[uri]), MARKDOWN
    if uri == STATUS:
        return json.dumps(leader.call("status").result), JSON
    for prefix, (argument, operation, _) in TEMPLATES.items():
        if uri.startswith(prefix):
            return leader.call(operation, {argument: unquote(uri.removeprefix(prefix))}).text, PLAIN
    raise SignetError(f"There is no resource {uri[:200]!r}. List the resources to see what is.")


def _identity(leader: LeaderClient, name: str) -> str:
    """Read here, so that identity is delivered even when the store cannot be."""
    from signet_mcp.personal_files import is_ignored, read_scrubbed  # Most clients never ask.

    path = leader.workspace.identity_file(leader.agent, name)
    if is_ignored(leader.workspace, path):
        return ""
    return read_scrubbed(path, _vault_values(leader.workspace))


def _vault_values(workspace: Workspace) -> Sequence[str]:
    if not holds_secrets(workspace.secrets):
        return ()
    from signet_mcp.secrets.masking import read_vault

    return read_vault(workspace).values
