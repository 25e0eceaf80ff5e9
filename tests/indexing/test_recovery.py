"""Indexes are caches: whatever happens to their files, answers are the same."""

import json
import os
import shutil
import signal
from contextlib import suppress

import pytest

from signet_mcp.settings import EmbeddingSettings
from signet_store.arrays import load_arrays
from signet_store.vector_index import VECTORS_FILE
from tests.support.embedding_server import embedding_server
from tests.support.product import eventually

MEANINGS = {"invoices": 0, "payments": 0, "noodle": 1, "ramen": 1, "kiln": 2, "pottery": 2}
# A build that is slow for as long as the test needs: this leader gets one stored vector, no other.
READS_ONE_VECTOR = """
import sys
if "signet_mcp.leader" in sys.orig_argv:
    from signet_mcp.features.recall import indexes, jobs
    catch_up, indexes.LOADING_SLICE = indexes.Vectors.catch_up, 1
    indexes.Vectors.catch_up = lambda self: self.index.watermark == {position} and catch_up(self)
    for job in jobs.INDEXING.jobs:
        object.__setattr__(job, "interval", 0.2)
"""


def meaning_vector(text, dimension):
    axis = next((axis for word, axis in MEANINGS.items() if word in text), dimension - 1)
    return [float(position == axis) for position in range(dimension)]


@pytest.fixture
def server(signet):
    with embedding_server(8, meaning_vector) as server:
        signet.use_model(EmbeddingSettings(provider="openai", model="axes", url=server.url))
        yield server


def settle(agent):
    eventually(lambda: agent.call("status")["degraded"] == [])


def index_files(signet):
    return [path for path in signet.workspace.index.rglob("*") if path.is_file()]


def saved_watermark(signet):
    with suppress(FileNotFoundError):
        path = signet.workspace.index / "vectors" / VECTORS_FILE
        identity = json.loads(path.read_bytes().partition(b"\n")[0])["identity"]
        return load_arrays(path, identity)["watermark"].item()


def overwrite_the_middle(path):
    content = path.read_bytes()
    middle = len(content) // 2
    path.write_bytes(content[:middle] + b"\xff" * 8 + content[middle + 8 :])


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


@pytest.mark.parametrize("harm", [overwrite_the_middle, cut_short, os.unlink])
def test_damaged_indexes_are_rebuilt_without_embedding_again(signet, agent, server, harm):
    fact, _ = (
        agent.store("We keep invoices for ten years"),
        agent.store("Lunch is at the noodle bar"),
    )
    settle(agent)
    signet.stop()
    assert len(index_files(signet)) == 2
    for path in index_files(signet):
        harm(path)

    settle(agent)
    assert agent.search("ten years") == [fact]
    assert agent.search("payments") == [fact]
    assert sum("invoices" in text for text in server.texts) == 1


def test_what_was_saved_after_the_indexes_is_replayed_after_a_kill(signet, agent, server):
    old = agent.store("We keep invoices for ten years")
    settle(agent)
    signet.stop()
    new = agent.store("Lunch is at the noodle bar")
    settle(agent)
    half_written = signet.workspace.index / ".keywords.idx.a1b2.tmp"
    half_written.write_bytes(b"{")
    os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)

    assert agent.search("lunch") == [new]
    assert not half_written.exists()
    settle(agent)
    assert (agent.search("payments"), agent.search("ramen")) == ([old], [new])


def test_a_lost_vector_index_is_searched_while_it_is_built_and_goes_on_after_a_kill(
    signet, agent, server, tmp_path, monkeypatch
):
    saved = []
    for text in "We keep invoices", "Lunch is at the noodle bar", "The kiln is fired on Mondays":
        saved.append(agent.store(text))
        settle(agent)
    signet.stop()
    shutil.rmtree(signet.workspace.index / "vectors")
    startup = tmp_path / "startup" / "sitecustomize.py"
    startup.parent.mkdir()
    monkeypatch.setenv("PYTHONPATH", str(startup.parent))

    for position, word in enumerate(["payments", "ramen"]):
        startup.write_text(READS_ONE_VECTOR.format(position=position))
        eventually(lambda: agent.search(word) == [saved[position]])  # noqa: B023
        found = agent.call("memory_search", query="kiln")
        assert (found["hits"][0]["id"], found["degraded"]) == (saved[2], ["vectors_pending"])
        assert agent.search("pottery") == []
        eventually(lambda: saved_watermark(signet) == position + 1)  # noqa: B023
        os.kill(agent.call("status")["leader"]["pid"], signal.SIGKILL)
    startup.unlink()

    settle(agent)
    assert [agent.search(word)[0] for word in ("payments", "ramen", "pottery")] == saved
    assert sum("kiln is fired" in text for text in server.texts) == 1


def test_indexes_that_are_ahead_of_a_restored_store_are_not_trusted(
    signet, agent, server, tmp_path
):
    old = agent.store("We keep invoices for ten years")
    settle(agent)
    signet.stop()
    shutil.copy(signet.workspace.database, tmp_path / "copy")
    agent.store("Lunch is at the noodle bar")
    settle(agent)
    signet.stop()
    shutil.copy(tmp_path / "copy", signet.workspace.database)

    new = agent.store("The kiln is fired on Mondays")
    settle(agent)
    assert (agent.search("lunch"), agent.search("ramen")) == ([], [])
    assert (agent.search("payments"), agent.search("pottery")) == ([old], [new])
