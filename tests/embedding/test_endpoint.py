import pytest

from signet_mcp.embedding.embedder import EmbedderUnavailable
from signet_mcp.embedding.load import load_embedder
from signet_mcp.settings import EmbeddingSettings
from tests.support.embedding_server import embedding_server


def connect(url, **settings):
    return load_embedder(EmbeddingSettings(provider="openai", model="words", url=url, **settings))


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/embeddings"])
def test_each_usual_spelling_of_the_url_names_the_same_model(server, path):
    assert connect(server.url.removesuffix("/v1") + path).model_id == connect(server.url).model_id


def test_another_server_is_another_model(server):
    with embedding_server() as other:
        assert connect(other.url).model_id != connect(server.url).model_id


@pytest.mark.parametrize("url", [None, "localhost:11434", "http://", "http://host:port"])
def test_a_missing_or_malformed_url_is_explained(url):
    with pytest.raises(EmbedderUnavailable, match=r"Set embedding\.url"):
        connect(url)


def test_the_key_comes_from_the_variable_or_else_the_file(server, tmp_path, monkeypatch):
    (tmp_path / "key").write_text("from-file\n")
    sources = {"api_key_env": "MY_KEY", "api_key_file": str(tmp_path / "key")}
    connect(server.url, **sources)
    assert server.authorization == "Bearer from-file"
    monkeypatch.setenv("MY_KEY", "from-variable")
    connect(server.url, **sources)
    assert server.authorization == "Bearer from-variable"


@pytest.mark.parametrize("source", ["api_key_env", "api_key_file"])
def test_a_missing_key_is_named(server, source):
    with pytest.raises(EmbedderUnavailable, match="NO_SUCH_KEY"):
        connect(server.url, **{source: "NO_SUCH_KEY"})


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (401, b"", "answered 401. Check embedding.api_key_env"),
        (500, b"", "answered 500"),
        (200, b"<html>", "one embedding per text"),
        (200, b'{"data": []}', "one embedding per text"),
        (200, b'{"data": [7]}', "one embedding per text"),
        (200, b'{"data": [{"embedding": [0, 0]}]}', "zero or not a number"),
        (200, b'{"data": [{"embedding": [NaN, 1]}]}', "zero or not a number"),
        (200, b'{"data": [{"embedding": [1, 1]}]}', "from 64 to 2 dimensions"),
    ],
)
def test_a_bad_reply_names_its_cause_and_the_next_good_one_is_used(server, status, body, cause):
    embedder = connect(server.url)
    server.reply = (status, body)
    with pytest.raises(EmbedderUnavailable, match=cause):
        embedder.embed_query("port")
    server.reply = None
    assert embedder.embed_query("port").shape == (64,)


def test_a_stopped_server_is_named():
    with embedding_server() as server:
        embedder = connect(server.url)
    with pytest.raises(EmbedderUnavailable, match=f"{server.url}/embeddings did not answer"):
        embedder.embed_passages(["port"])
