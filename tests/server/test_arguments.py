"""Calls as models and clients really send them."""

import pytest

from tests.support.mcp_client import MODERN

EMPTY = {"integer": 0, "number": 0, "boolean": False, "array": [], "object": {}}


def filled(schema, word, **meant):
    """What a client sends that must give every property."""

    def placeholder(field):
        if "enum" in field:
            return field.get("default", "any")
        return EMPTY.get(field["type"], word)

    assert all("any" in f["enum"] or "default" in f for f in _optional_choices(schema))
    return {name: placeholder(field) for name, field in schema["properties"].items()} | meant


def _optional_choices(schema):
    fields = schema["properties"].items()
    return [f for name, f in fields if "enum" in f and name not in schema.get("required", ())]


def test_a_client_that_fills_every_property_makes_each_ordinary_call(signet):
    server = signet.serve("--tools", "memory,knowledge,dreaming")
    schemas = {t["name"]: t["inputSchema"] for t in server.result("tools/list")["tools"]}

    for word in ("", " ", "none", "null"):

        def call(tool, word=word, **meant):
            return server.call(tool, **filled(schemas[tool], word, **meant))

        text = f"Metrics of team {len(word)}{word} go to Grafana"
        saved = call("memory_store", content=text, tags=["ops"], pinned=True)["id"]
        assert saved in [hit["id"] for hit in call("memory_search", query=text)["hits"]]
        assert call("memory_list")["memories"][0]["id"] == saved
        assert call("memory_modify", id=saved, reason="matters", importance=0.9)["id"] == saved
        kept = call("memory_get", id=saved)
        assert (kept["tags"], kept["pinned"], kept["importance"]) == (["ops"], True, 0.9)
        call("memory_modify", id=saved, reason="tidy", clear=["tags"])
        assert not call("memory_get", id=saved).get("tags")

        passing = call("memory_store", content=f"A passing note, {len(word)}{word}")["id"]
        assert call("memory_get", id=passing)["importance"] == 0.8
        assert call("memory_forget", reason="done", ids=[passing])["ids"] == [passing]
        assert call("memory_forget", reason="look", query="Grafana")["preview"]
        assert call("session_search", query="Grafana")["sessions"] == []
        call("knowledge_tree")

        step = schemas["apply_ontology_ops"]["properties"]["operations"]["items"]
        fact = {"entity": "Metrics", "aspect": "tools", "claim": "dashboard", "value": "Grafana"}
        payload = filled(step["properties"]["payload"], word, **fact)
        evidence = [{"source_ref": saved, "quote": text}]
        operation = filled(
            step, word, operation="add_claim_value", payload=payload, evidence=evidence
        )
        call("apply_ontology_ops", operations=[operation])
        assert call("knowledge_list_claims", entity="Metrics")["claims"][0]["value"] == "Grafana"


def test_a_blank_clears_nothing_and_what_is_meant_is_taken(signet):
    server = signet.serve()
    saved = server.call("memory_store", content="It returns null", tags=["api"], supersedes="none")
    change = {"id": saved["id"], "reason": "tidy"}

    for blank in ("", [""]):
        assert "Nothing to change" in server.refusal("memory_modify", **change, tags=blank)
    server.call("memory_modify", **change, content="", tags="", importance=0)
    kept = server.call("memory_get", id=saved["id"])
    assert (kept["tags"], kept["importance"]) == (["api"], 0)
    assert server.call("memory_forget", reason="look", query="null")["hits"]
    assert "choose one" in server.refusal("memory_modify", **change, tags=["a"], clear=["tags"])
    assert "blank" in server.refusal("memory_search", query="")

    server.call("memory_modify", **change, tags=[])
    assert not server.call("memory_get", id=saved["id"]).get("tags")


def test_a_batch_is_answered_with_a_batch(signet):
    server = signet.serve(revision="2025-03-26")
    call = {"name": "memory_list", "arguments": {}}

    server.send(
        [
            {"jsonrpc": "2.0", "id": "a", "method": "tools/call", "params": call},
            {"jsonrpc": "2.0", "method": "notifications/initialized"},
            {"jsonrpc": "2.0", "id": 70, "method": "ping"},
            "nonsense",
        ]
    )
    replies = {reply["id"]: reply for reply in server.receive()}

    assert replies["a"]["result"]["structuredContent"]["total"] == 0
    assert (replies[70]["result"], replies[None]["error"]["code"]) == ({}, -32600)
    server.send([])
    assert server.receive()["error"]["code"] == -32600


@pytest.mark.parametrize(("revision", "code"), [("2025-11-25", -32002), (MODERN, -32602)])
def test_a_missing_resource_has_its_revision_s_code(signet, revision, code):
    server = signet.serve(revision=revision)

    for uri in ("signet://nothing", "signet://memory/m_nothing"):
        assert server.request("resources/read", uri=uri)["error"]["code"] == code
    signet.workspace.settings_file.write_text("[broken")
    assert server.request("resources/read", uri="signet://status")["error"]["code"] == -32603
