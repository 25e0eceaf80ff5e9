"""The one-time download of an ONNX model into the Hugging Face cache."""

import os

from signet_mcp.embedding.embedder import EmbedderUnavailable, first_line
from signet_mcp.embedding.model_files import find_model, is_folder, missing_model_advice
from signet_mcp.settings import EmbeddingSettings


def is_downloaded(settings: EmbeddingSettings) -> bool:
    """True if nothing needs fetching: the files are here and intact, or none are needed."""
    if settings.provider != "onnx":
        return True
    try:
        files = find_model(settings)
    except OSError:
        return False
    return files is not None and not (files.damaged or files.missing)


def download_model(settings: EmbeddingSettings, *, progress: bool) -> None:
    """Fetch what is missing or damaged. An intact model costs no network call."""
    if is_downloaded(settings):
        return
    if is_folder(settings):
        raise EmbedderUnavailable(missing_model_advice(settings))
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"  # Read as the client is imported.
    from signet_mcp.embedding import hub

    try:
        hub.fetch_model(settings, progress=progress)
    except hub.FAILURES as error:
        raise EmbedderUnavailable(
            f"Could not download {settings.model} ({first_line(error)}). Check the connection and "
            "embedding.model, then run `signet setup` again; keyword search works meanwhile."
        ) from error
    if not is_downloaded(settings):
        raise EmbedderUnavailable(f"{settings.model} arrived damaged. Run `signet setup` again.")
