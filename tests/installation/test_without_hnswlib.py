"""hnswlib is an extra, which an upgrade or a move to another installer can leave out."""

import pytest

from signet_store.vector_index import GRAPH_FILE
from tests.support.embedding_server import embedding_server
from tests.support.product import eventually

FEW_ARE_MANY = "from signet_store import vector_index; vector_index.GRAPH_FROM = 3\n"
NO_HNSWLIB = "import sys; sys.modules['hnswlib'] = None\n"


@pytest.mark.hnswlib
def test_a_workspace_with_a_graph_opens_and_doctor_asks_for_hnswlib(signet, tmp_path, monkeypatch):
    def index_advice():
        return [c["finding"] for c in signet.json("doctor")["checks"] if c["link"] == "index"]

    startup = tmp_path / "startup" / "sitecustomize.py"
    startup.parent.mkdir()
    startup.write_text(FEW_ARE_MANY)
    monkeypatch.setenv("PYTHONPATH", str(startup.parent))
    with embedding_server() as server:
        signet.configure("embedding", {"provider": "openai", "url": server.url, "model": "words"})
        agent = signet.client()
        texts = "We keep invoices", "Lunch is at the noodle bar", "The kiln is fired on Mondays"
        saved = [agent.store(text) for text in texts]
        eventually(lambda: list(signet.workspace.memory.rglob(GRAPH_FILE)))
        assert index_advice() == []
        signet.stop()

        startup.write_text(NO_HNSWLIB + FEW_ARE_MANY)
        eventually(lambda: agent.call("status")["degraded"] == [])
        found = agent.call("memory_search", query="kiln fired")
        assert (found["hits"][0]["id"], found["degraded"]) == (saved[2], [])
        [advice] = index_advice()
        assert advice.startswith("3 vectors") and "`hnsw` extra" in advice
