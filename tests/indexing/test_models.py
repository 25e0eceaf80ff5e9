"""Changing, losing and regaining the embedding model, as a user meets it."""

import shutil

import pytest

from signet_mcp.embedding.model_files import find_model
from signet_mcp.settings import EmbeddingSettings
from tests.support.embedding_server import embedding_server
from tests.support.product import eventually

FACT = "The billing service keeps invoices in PostgreSQL"
PARAPHRASE = "which database holds customer payments?"
OTHER = "Lunch on Fridays is at the noodle bar"


def endpoint(server):
    return EmbeddingSettings(provider="openai", model="words", url=server.url)


def wait_until_whole(agent):
    eventually(lambda: agent.call("status")["degraded"] == [])


def test_a_change_of_model_embeds_everything_again_in_the_new_dimension(signet, agent, real_model):
    signet.use_model(real_model)
    fact, _ = agent.store(FACT), agent.store(OTHER)
    wait_until_whole(agent)
    assert agent.search(PARAPHRASE) == [fact]

    with embedding_server(dimension=256) as server:
        signet.use_model(endpoint(server))
        wait_until_whole(agent)
        assert [sum(text in sent for sent in server.texts) for text in (FACT, OTHER)] == [1, 1]
        assert agent.search(PARAPHRASE) == []  # This model knows words, not meanings.
        assert agent.search("invoices") == [fact]
        signet.stop()

    signet.use_model(real_model)
    wait_until_whole(agent)
    assert agent.search(PARAPHRASE) == [fact]


def test_offline_with_no_model_keywords_answer_and_say_so(
    signet, real_model, tmp_path, monkeypatch
):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    signet.use_model(EmbeddingSettings(cache_dir=str(tmp_path)))
    server = signet.serve()
    fact = server.call("memory_store", content=FACT)["id"]
    eventually(lambda: "Could not download" in signet.run("status").stdout)

    found = server.call("memory_search", query="invoices")
    assert ([hit["id"] for hit in found["hits"]], found["degraded"]) == (
        [fact],
        ["model_unavailable"],
    )
    assert signet.json("status")["pending"]["embedding"] == 1

    repository = find_model(real_model).tokenizer.path.parents[2]
    shutil.copytree(repository, tmp_path / repository.name, symlinks=True)
    wait_until_whole(signet.client())
    assert server.call("memory_search", query=PARAPHRASE)["hits"][0]["id"] == fact


@pytest.mark.parametrize("outage", [(503, b""), (200, b"<html>")])
def test_an_endpoint_that_fails_loses_nothing_and_is_caught_up_with(signet, agent, outage):
    with embedding_server() as server:
        signet.use_model(endpoint(server))
        wait_until_whole(agent)
        server.reply = outage
        fact = agent.store(FACT)
        found = agent.call("memory_search", query="invoices")
        assert [hit["id"] for hit in found["hits"]] == [fact]
        assert found["degraded"] == ["model_unavailable"]

        server.reply = None
        assert agent.call("memory_search", query="invoices")["degraded"] == []
        assert agent.call("status")["pending"]["embedding"] == 0


def test_a_refused_text_holds_up_no_other_and_degrades_no_search(signet, agent):
    with embedding_server() as server:
        server.refusal = lambda sent: any(len(t) > 200 or "banned" in t for t in sent) and 500
        signet.use_model(endpoint(server))
        banned, _, fact = map(agent.store, ["The banned word", "Wide " + "|---" * 100, FACT])
        wait_until_whole(agent)
        found = agent.call("memory_search", query="invoices")
        assert (found["hits"][0]["id"], found["degraded"]) == (fact, [])
        assert any(FACT in text for text in server.texts)
        assert agent.search("banned") == agent.search("word") == [banned]
        status = agent.call("status")
        assert (status["counts"]["refused_by_embedder"], status["degraded"]) == (1, [])


def test_an_endpoint_that_stops_after_loading_is_reported_until_it_is_back(signet, agent):
    with embedding_server() as server:
        signet.use_model(endpoint(server))
        wait_until_whole(agent)
        server.reply = (401, b"")
        agent.search("invoices")
        assert "embedding.api_key_file" in agent.call("status")["advice"]["model_unavailable"]
        server.reply = None
        wait_until_whole(agent)
    for command in ("status", "doctor"):
        shown = signet.run(command).stdout
        assert "did not answer" in shown and "Start it, or check embedding.url" in shown
    with embedding_server(port=server.server_port):
        wait_until_whole(agent)
