"""What every embedder must do."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from signet_mcp.embedding.load import load_embedder
from signet_mcp.settings import EmbeddingSettings

TEXTS = ["the database listens on port 5432", "a cat sleeps in the sun", "deploy every Friday"]


@pytest.fixture(params=["onnx", "openai"])
def settings(request, real_model, server):
    if request.param == "onnx":
        return real_model
    return EmbeddingSettings(provider="openai", model="words", url=server.url)


@pytest.fixture
def embedder(settings):
    return load_embedder(settings)


def test_a_query_is_nearest_to_the_passage_about_it(embedder):
    cosines = embedder.embed_passages(TEXTS) @ embedder.embed_query("which database port")
    assert cosines.argmax() == 0


def test_any_text_gives_a_unit_vector(embedder):
    texts = ["", " ", "连接池", "lone \ud800 surrogate", "nul \0 byte", "word " * 20_000]
    for rows in embedder.embed_passages(texts), np.array([*map(embedder.embed_query, texts)]):
        assert (rows.shape, rows.dtype) == ((len(texts), embedder.dimension), np.float32)
        assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-5)


def test_no_passages_give_no_rows(embedder):
    assert embedder.embed_passages([]).shape == (0, embedder.dimension)


def test_a_vector_depends_neither_on_its_batch_nor_on_other_threads(embedder):
    texts = [f"note {number} " + "and more " * (number % 7) for number in range(70)]
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda text: embedder.embed_passages([text])[0], texts))
    assert np.array_equal(embedder.embed_passages(texts), alone)


def test_prefixes_go_before_queries_and_passages(settings, embedder):
    prefixes = {"query_prefix": "query: ", "passage_prefix": "passage: "}
    prefixed = load_embedder(settings.model_copy(update=prefixes))
    assert np.array_equal(prefixed.embed_query("port"), embedder.embed_query("query: port"))
    assert np.array_equal(prefixed.embed_passages(["a"]), embedder.embed_passages(["passage: a"]))
    assert prefixed.model_id != embedder.model_id == load_embedder(settings).model_id


def test_provider_none_has_no_embedder():
    assert load_embedder(EmbeddingSettings(provider="none")) is None
