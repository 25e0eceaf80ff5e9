"""Choose the embedder that the settings name."""

from signet_mcp.embedding.embedder import Embedder, EmbedderUnavailable, first_line
from signet_mcp.settings import EmbeddingSettings


def load_embedder(settings: EmbeddingSettings) -> Embedder | None:
    """Return None if embeddings are turned off. Nothing is ever downloaded here."""
    if settings.provider == "none":
        return None
    try:
        return _load(settings)
    except OSError as error:
        raise EmbedderUnavailable(
            f"The embedder cannot read a file ({first_line(error)}). "
            "Check its permissions, and the paths under [embedding] in signet.toml."
        ) from error
    except ImportError as error:
        raise EmbedderUnavailable(
            f"The embedder's library does not load ({first_line(error)}). Install Signet again."
        ) from error


def _load(settings: EmbeddingSettings) -> Embedder:
    # Each provider's libraries take tens of megabytes, so only the chosen one is imported.
    if settings.provider == "openai":
        from signet_mcp.embedding.endpoint import EndpointEmbedder

        return EndpointEmbedder(settings)
    from signet_mcp.embedding.onnx import OnnxEmbedder

    return OnnxEmbedder(settings)
