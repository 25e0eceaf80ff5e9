"""Getting a workspace and its model ready."""

import sys

from signet_mcp.embedding.download import download_model
from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.settings_file import SettingsFile
from signet_mcp.workspace import Workspace


def prepare_workspace(workspace: Workspace) -> None:
    workspace.create()
    settings = SettingsFile(workspace.settings_file)
    embedding = settings.read().embedding
    # Some harnesses hide HF_HOME from the servers that they launch, and so from the leader.
    if embedding.cache_dir is None:
        settings.set("embedding.cache_dir", str(hub_cache(embedding)))


def prepare_model(workspace: Workspace) -> str | None:
    """Returns why the model is missing, if it is. Keyword search works without it."""
    embedding = SettingsFile(workspace.settings_file).read().embedding
    try:
        download_model(embedding, progress=sys.stderr.isatty())
    except EmbedderUnavailable as error:
        return str(error)
    return None
