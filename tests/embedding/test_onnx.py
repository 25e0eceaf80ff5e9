import shutil
import subprocess
import sys

import numpy as np
import pytest

from signet_mcp.embedding.download import download_model, is_downloaded
from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.load import load_embedder
from signet_mcp.embedding.model_files import find_model
from signet_mcp.settings import EmbeddingSettings


@pytest.fixture
def folder(real_model, tmp_path):
    files = find_model(real_model)
    shutil.copy(files.weights.path, tmp_path / "model.onnx")
    shutil.copy(files.tokenizer.path, tmp_path)
    return tmp_path


def test_meaning_is_matched_without_a_shared_word(real_model):
    embedder = load_embedder(real_model)
    passages = embedder.embed_passages(["Indent with tabs", "Billing data lives in PostgreSQL"])
    unrelated, related = passages @ embedder.embed_query("which database stores invoices?")
    assert related > unrelated + 0.2


def test_text_is_read_up_to_max_tokens_and_no_further(real_model):
    embedder = load_embedder(real_model)
    within = embedder.embed_passages(["word " * 200 + end for end in ("cat", "dog")])
    beyond = embedder.embed_passages(["word " * 300 + end for end in ("cat", "dog")])
    assert not np.array_equal(*within)
    assert np.array_equal(*beyond)


def test_a_folder_gives_the_same_vectors_and_cls_pooling_gives_others(real_model, folder):
    mean = load_embedder(EmbeddingSettings(model=str(folder)))
    cls = load_embedder(EmbeddingSettings(model=str(folder), pooling="cls"))
    assert np.array_equal(mean.embed_query("port"), load_embedder(real_model).embed_query("port"))
    assert mean.embed_query("port") @ cls.embed_query("port") < 0.99
    assert mean.model_id != cls.model_id


def test_changing_a_folders_files_changes_the_model_id(folder):
    settings = EmbeddingSettings(model=str(folder))
    before = load_embedder(settings).model_id
    with (folder / "tokenizer.json").open("a") as file:
        file.write("\n")
    assert load_embedder(settings).model_id != before


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json"])
def test_a_file_that_is_not_a_model_gives_a_one_line_error(folder, name):
    (folder / name).write_text("version https://git-lfs\n")
    with pytest.raises(EmbedderUnavailable, match=r"^[^\n]*cannot be loaded[^\n]*$"):
        load_embedder(EmbeddingSettings(model=str(folder)))


def test_a_folder_without_a_model_says_what_it_should_hold(tmp_path):
    settings = EmbeddingSettings(model=str(tmp_path))
    assert not is_downloaded(settings)
    for attempt in load_embedder, lambda settings: download_model(settings, progress=False):
        with pytest.raises(EmbedderUnavailable, match=r"must hold tokenizer\.json"):
            attempt(settings)


def test_a_cached_model_loads_with_telemetry_off_and_no_hub_client(real_model, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY")
    script = """
import os, sys
from signet_mcp import settings
from signet_mcp.embedding import download, load

def watch(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"

sys.addaudithook(watch)
download.download_model(settings.EmbeddingSettings(), progress=False)
load.load_embedder(settings.EmbeddingSettings())
print(*sys.modules)
"""
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "onnxruntime" in modules
    assert "huggingface_hub" not in modules
