"""The calls to the Hugging Face hub. Only `download` imports this, and only when it must."""

from pathlib import Path, PurePosixPath

import httpx2
from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from huggingface_hub.utils.tqdm import disable_progress_bars, enable_progress_bars

from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.model_files import (
    TOKENIZER,
    external_weights,
    find_model,
    hub_cache,
    weights_names,
)
from signet_mcp.settings import EmbeddingSettings

FAILURES = (OSError, ValueError, RuntimeError, httpx2.HTTPError, EntryNotFoundError)
ANSWER_SECONDS = 15.0
ABSENT = (403, 404)  # Mirrors answer 403 for a file that they do not carry.


def fetch_model(settings: EmbeddingSettings, *, progress: bool) -> None:
    (enable_progress_bars if progress else disable_progress_bars)()
    # The client retries for minutes when offline; asking once ourselves fails at once.
    _ask_about(settings, TOKENIZER)
    weights = _published_weights(settings)
    _discard_damaged(settings)
    _fetch(settings, TOKENIZER)
    for name in external_weights(_fetch(settings, weights)):
        _fetch(settings, str(PurePosixPath(weights).parent / name))


def _fetch(settings: EmbeddingSettings, name: str) -> Path:
    return Path(hf_hub_download(settings.model, name, cache_dir=hub_cache(settings)))


def _published_weights(settings: EmbeddingSettings) -> str:
    for name in weights_names(settings):
        try:
            _ask_about(settings, name)
        except HfHubHTTPError as error:
            if error.response.status_code not in ABSENT:
                raise
        else:
            return name
    raise EmbedderUnavailable(
        f"{settings.model} has no {' or '.join(weights_names(settings))}. "
        "Set embedding.file to the path of its ONNX file."
    )


def _ask_about(settings: EmbeddingSettings, name: str) -> None:
    get_hf_file_metadata(hf_hub_url(settings.model, name), timeout=ANSWER_SECONDS)


def _discard_damaged(settings: EmbeddingSettings) -> None:
    files = find_model(settings)
    for link in files.damaged if files else []:
        link.resolve().unlink()
        link.unlink()
