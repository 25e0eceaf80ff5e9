"""Remember in one harness, recall in another."""


def test_what_one_server_saves_another_finds_by_keyword_and_by_meaning(signet, real_model):
    signet.use_model(real_model)
    claude = signet.serve("--harness", "claude-code")
    codex = signet.serve("--harness", "codex", revision="2026-07-28")
    claude.call("memory_store", content="Lunch on Fridays is at the noodle bar")
    saved = claude.call("memory_store", content="The billing service keeps invoices in PostgreSQL")

    by_keyword = codex.call("memory_search", query="invoices")
    assert by_keyword["hits"][0]["id"] == saved["id"]

    codex.result("resources/read", uri="signet://status")  # Waits for the model.
    by_meaning = codex.call("memory_search", query="which database holds customer payments?")
    assert [hit["id"] for hit in by_meaning["hits"]] == [saved["id"]]
    assert by_meaning["degraded"] == []
    assert codex.call("memory_search", query="xqzv blorft wug")["hits"] == []
    assert codex.call("memory_get", id=saved["id"])["harness"] == "claude-code"


def test_setup_ends_with_a_live_save_and_recall_and_stores_nothing(signet, real_model):
    signet.workspace.settings_file.unlink()

    assert signet.json("setup")["found_by"] == "meaning"
    assert signet.json("config", "get", "embedding.cache_dir")["value"] == real_model.cache_dir
    assert signet.json("status")["counts"]["memory"] == 0
