import random
import time
from email.utils import formatdate

import numpy as np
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
        (500, b"", "answered 500. Look in the server's log"),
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


@pytest.mark.parametrize("status", [400, 413, 422, 500])
def test_whatever_a_servers_limits_only_the_texts_that_it_refuses_are_affected(server, status):
    chance, embedder = random.Random(status), connect(server.url)
    most, longest = chance.choice([1, 5, 32]), chance.randrange(100, 300)
    texts = [f"note {n}" for n in range(70)]
    long, banned = chance.sample(range(70), 2)
    texts[long], texts[banned] = "table " * 200, "banned " * 20
    expected = embedder.embed_passages(texts)

    def refusal(sent):
        return (len(sent) > most or any(len(t) > longest or "banned" in t for t in sent)) and status

    server.refusal = refusal
    rows = embedder.embed_passages(texts)

    assert np.array_equal(*(np.delete(each, [long, banned], 0) for each in (rows, expected)))
    assert rows[long] @ expected[long] > 0.9 and not rows[banned].any()
    assert embedder.embed_query("table " * 200) @ expected[long] > 0.9


def test_a_batch_size_is_learnt_once_and_a_long_text_does_not_lower_it(server):
    embedder, texts = connect(server.url), [f"note {n}" for n in range(64)]
    server.refusal = lambda sent: (len(sent) > 32 or max(map(len, sent)) > 100) and 413
    embedder.embed_passages(texts)
    embedder.embed_passages(["word " * 100, *texts])
    server.requests = 0
    embedder.embed_passages(texts)
    assert server.requests == 2


def test_a_failure_that_passes_does_not_shorten_the_text(server):
    embedder, failures = connect(server.url), [500]
    server.refusal = lambda sent: failures and failures.pop()
    embedder.embed_passages(["word " * 100])
    assert server.texts[-1] == "word " * 100


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_nothing_is_sent_until_retry_after(server, monkeypatch, status, as_date):
    embedder, later = connect(server.url), time.time() + 120
    server.reply = (status, b"")
    server.headers = {"Retry-After": formatdate(later, usegmt=True) if as_date else "120"}
    for _ in range(3):
        with pytest.raises(EmbedderUnavailable, match="waits until"):
            embedder.embed_query("port")
    assert server.requests == 2
    server.reply = None
    monkeypatch.setattr(time, "time", lambda: later + 60)
    assert embedder.embed_query("port").any()
