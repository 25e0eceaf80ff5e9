import json

import pytest

from signet_mcp.errors import SignetError
from tests.knowledge.beliefs import apply, cite, claim, learn, turn
from tests.support.hooks import Session, text_of
from tests.support.product import eventually


def hits(agent, query, **options):
    return agent.call("memory_search", query=query, **options)["hits"]


def test_a_memory_whose_facts_were_superseded_is_marked_and_demoted(signet, agent):
    old, _ = learn(agent, "MySQL", occurred_at="2025-01-01")
    text = "Moved the billing-api over to PostgreSQL 16 during a long, eventful weekend migration"
    new = agent.store(text)
    query = "billing-api service runs on"
    assert agent.search(query) == [old, new]

    apply(agent, claim(new, text, "PostgreSQL 16"))
    first, second = hits(agent, query)
    assert (first["id"], first.get("outdated"), second["id"]) == (new, None, old)
    assert second["outdated"].startswith("database is now PostgreSQL 16")
    assert agent.call("memory_get", id=old)["outdated"] == second["outdated"]
    start = Session(signet).start()
    assert (start.count("PostgreSQL 16"), start.count("MySQL")) == (1, 0)


def test_claims_follow_direct_matches_and_do_not_repeat_their_source(agent):
    source, outcome = learn(agent, "PostgreSQL 16")
    note = agent.store("The storage database for photos is on a NAS")
    assert agent.search("PostgreSQL") == [source]
    found = hits(agent, "storage database")
    assert [(hit["id"], hit["kind"]) for hit in found] == [
        (note, "memory"),
        (outcome["id"], "claim"),
    ]
    assert (found[1]["trust"], found[1]["score"] <= found[0]["score"]) == ("reported", True)
    assert agent.search("storage database", limit=1) == [note]
    assert agent.search("storage database", kind="memory") == [note]
    assert agent.search("PostgreSQL", kind="claim") == [outcome["id"]]
    assert agent.search("storage database", project="elsewhere") == []
    assert "runs on PostgreSQL 16" in agent.call("memory_get", id=outcome["id"])["content"]
    with pytest.raises(SignetError, match="is a claim"):
        agent.call("memory_modify", id=outcome["id"], pinned=True, reason="keep")


def test_session_start_has_stated_claims_and_no_hearsay(signet, agent, tmp_path):
    said, guess = "billing-api is on PostgreSQL 16", "The cache is probably Redis"
    apply(
        agent,
        claim(turn(agent, tmp_path, said), said, "PostgreSQL 16"),
        claim(
            turn(agent, tmp_path, guess, "assistant"), guess, "Redis", payload={"claim": "cache"}
        ),
    )
    start = Session(signet).start()
    assert "stated] billing-api / storage / database: PostgreSQL 16" in start
    assert "cache: Redis" not in start


def test_the_memory_file_has_global_claims_until_they_are_forgotten(signet, agent):
    def fact(value, **options):
        shape = {"entity": "user", "aspect": "tools", "claim": f"{value} use", "value": value}
        source = agent.store(f"Set-up note {len(value)}", structured=[shape], **options)
        return apply(agent, cite("set_claim_value", source, " / ".join(shape.values()), **shape))

    fact("vim")
    fact("emacs", scope="global", private=True)
    [shown] = fact("kakoune", scope="global")
    path = signet.workspace.root / "MEMORY.md"
    eventually(lambda: "kakoune" in text_of(path))
    assert not {"vim", "emacs"} & set(text_of(path).split())
    agent.call("memory_forget", ids=[shown["id"]], reason="wrong")
    assert "kakoune" not in text_of(path)
    assert "Set-up note 7" in text_of(path)

    fact("helix", scope="global")
    eventually(lambda: "use: helix" in text_of(path))
    path.write_text(text_of(path).replace("use: helix", "use: helix, with vim keys"))
    [kept] = eventually(lambda: hits(agent, "keys", kind="memory"))
    assert kept["content"].endswith("helix, with vim keys")


def test_listings_are_bounded_and_say_how_to_go_on(agent):
    text = " ".join(f"word{n}" for n in range(200))
    source = agent.store(text)
    apply(agent, *(claim(source, text, text, payload={"claim": f"key {n}"}) for n in range(60)))
    seen, offset = set(), 0
    while offset is not None:
        page = agent.call("knowledge_list_claims", entity="billing-api", offset=offset)
        assert len(json.dumps(page)) < 30_000
        seen |= {each["id"] for each in page["claims"]}
        offset = page.get("next_offset")
    assert len(seen) == agent.call("status")["counts"]["claim"] == 60


def test_an_agent_dreams_through_mcp_and_a_person_reads_it_at_the_command_line(signet, agent):
    (signet.workspace.root / "DREAMING.md").write_text("Keep nothing about lunch.")
    said = "billing-api now runs on PostgreSQL 16"
    agent.store(said)
    assert "apply_ontology_ops" not in (usual := signet.serve().tools())
    assert "signet_explain_claim" in usual
    server = signet.serve("--tools", "all")

    def tool(name, **arguments):
        return server.result("tools/call", name=name, arguments=arguments)

    prompt = server.result("prompts/get", name="dream")["messages"][0]["content"]["text"]
    assert "Keep nothing about lunch." in prompt
    [hit] = tool("search_evidence")["structuredContent"]["hits"]
    refused = tool(
        "apply_ontology_ops", operations=[claim(hit["id"], "it runs on Oracle", "Oracle")]
    )
    assert refused["isError"]
    assert "quote_mismatch" in refused["content"][0]["text"]
    tool("apply_ontology_ops", operations=json.dumps([claim(hit["id"], said, "PostgreSQL 16")]))
    assert tool("search_evidence")["structuredContent"]["hits"] == []
    assert len(tool("search_evidence", query="billing")["structuredContent"]["claims"]) == 1
    entity = server.result("resources/read", uri="signet://entity/Billing%20API")
    assert "database: PostgreSQL 16" in entity["contents"][0]["text"]
    assert said in signet.run("knowledge", "explain", "billing-api", "database").stdout
    assert signet.run("knowledge", "tree", "billing-api").stdout.split("\n")[1:3] == [
        "  storage",
        "    database",
    ]
    assert "Try 'billing-api'" in signet.refusal("knowledge", "expand", "billing")
