"""The real embedding model, downloaded once into the tests' own cache."""

import pytest

from signet_mcp.embedding.download import download_model
from signet_mcp.embedding.model_files import hub_cache
from signet_mcp.settings import EmbeddingSettings


@pytest.fixture(scope="session")
def real_model():
    """Settings for the default model, whose files are then in the cache that HF_HOME names."""
    settings = EmbeddingSettings(cache_dir=str(hub_cache(EmbeddingSettings())))
    download_model(settings, progress=False)
    return settings
