import shutil

import pytest

from signet_mcp.errors import SignetError
from tests.knowledge.beliefs import (
    apply,
    claim,
    claims,
    learn,
    proposals,
    refusal,
    statuses,
    tidy,
    turn,
    values,
)


def forget(client, *ids):
    client.call("memory_forget", ids=ids, reason="wrong")


def test_a_claim_goes_with_its_last_evidence_and_revives_nothing(agent, person):
    _, older = learn(agent, "MySQL")
    first, _ = learn(agent, "PostgreSQL 16")
    again = "We settled on PostgreSQL 16 for billing"
    second = agent.store(again)
    apply(agent, claim(second, again, "PostgreSQL 16"), claim(second, again, "Oracle"))
    forget(agent, first)
    why = agent.call("signet_explain_claim", entity="billing-api", claim="database")
    assert [quote["source_ref"] for quote in why["claim"]["quotes"]] == [second]
    assert len(proposals(agent)) == 1

    forget(agent, second)
    assert (statuses(agent), proposals(agent)) == ({"MySQL": "superseded"}, [])
    assert agent.search("PostgreSQL", kind="claim") == []
    reworded = "Billing keeps its data in postgresql 16"
    assert "tombstoned" in refusal(agent, claim(agent.store(reworded), reworded, "postgresql 16"))

    agent.call("memory_recover", id=second)
    assert values(agent) == ["PostgreSQL 16"]
    forget(agent, second)
    with pytest.raises(SignetError, match="Only a person"):
        agent.call("knowledge_confirm", id=older["id"])
    person.call("knowledge_confirm", id=older["id"])
    assert values(agent) == ["MySQL"]


def test_forgetting_a_memory_reaches_a_claim_from_a_turn_that_repeats_it(agent, tmp_path):
    said = "billing-api now runs on PostgreSQL 16"
    apply(agent, claim(turn(agent, tmp_path, f"Note that {said}, thanks"), said, "PostgreSQL 16"))
    assert values(agent) == ["PostgreSQL 16"]
    forget(agent, agent.store(said))
    assert statuses(agent) == {}
    assert agent.call("knowledge_tree")["entities"] == []


def test_one_claim_can_be_forgotten_and_recovered_by_id(signet, agent, person):
    source, outcome = learn(agent, "MySQL", scope="global")
    learn(agent, "Redis", payload={"claim": "cache"})
    forget(agent, outcome["id"])
    signet.stop()
    assert statuses(agent) == {"Redis": "active"}
    assert agent.search("MySQL") == [source]
    again = "Here too billing-api uses MySQL"
    assert f"signet recover {outcome['id']}" in refusal(
        agent, claim(agent.store(again), again, "MySQL")
    )
    person.call("memory_recover", id=outcome["id"])
    assert values(agent) == ["MySQL", "Redis"]

    forget(agent, source)
    anew = claim(agent.store(again), again, "MySQL")
    assert "tombstoned" in refusal(agent, anew)
    person.call("memory_recover", id=outcome["id"])
    assert apply(agent, anew)[0]["result"] == "applied"


def test_wording_that_is_forgotten_later_leaves_proposals_and_notes(agent):
    secret = "the launch slipped to the third of March"
    source, _ = learn(agent, "MySQL")
    flag = tidy("archive_entity", entity="billing-api")[0] | {"reason": secret}
    apply(agent, claim(source, "runs on MySQL", secret), flag)
    assert (len(proposals(agent)), agent.call("attention_list")["flags"][0]["reason"]) == (
        1,
        secret,
    )
    forget(agent, agent.store(secret))
    assert (proposals(agent), agent.call("attention_list")["flags"][0].get("reason")) == ([], None)


def test_erasing_takes_values_quotes_and_notes_off_the_disk(signet, agent, tmp_path):
    def is_on_disk(word):
        files = (path for path in signet.workspace.root.rglob("*") if path.is_file())
        return any(word.encode() in path.read_bytes() for path in files)

    learn(agent, "MySQL", occurred_at="2020-01-01")
    source, _ = learn(agent, "Zanzibar9")
    said = "The billing-api service runs on Zanzibar9"
    echo = turn(agent, tmp_path, f"As I said: {said}. Remember that.")
    flag = tidy("archive_entity", entity="billing-api")[0] | {"reason": "Zanzibar9 looks odd"}
    apply(
        agent,
        claim(echo, "runs on Zanzibar9", "Zanzibar9", payload={"claim": "host"}),
        claim(source, said, "Zanzibar9 Pro"),
        flag,
    )
    signet.stop()
    signet.workspace.backups.mkdir(exist_ok=True)
    shutil.copy(signet.workspace.database, signet.workspace.backups / "copy.duckdb")
    assert len(claims(agent)) == 2
    assert is_on_disk("Zanzibar9")

    agent.call("memory_erase", ids=[source], reason="secret")
    assert (statuses(agent), proposals(agent)) == ({"MySQL": "superseded"}, [])
    assert not is_on_disk("Zanzibar9")
