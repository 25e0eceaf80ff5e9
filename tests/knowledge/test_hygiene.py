from signet_mcp.features.knowledge.hygiene import MOST_OPEN_FLAGS
from tests.knowledge.beliefs import (
    apply,
    cite,
    claim,
    learn,
    proposals,
    refusal,
    statuses,
    tidy,
    values,
)

MYSQL = {"entity": "billing-api", "aspect": "storage", "claim": "database", "value": "MySQL"}


def test_tidying_spends_one_flag_about_its_own_subject(signet, agent):
    elsewhere = signet.client(cwd=signet.project.parent)
    learn(elsewhere, "MySQL")
    learn(agent, "MySQL")
    learn(agent, "Redis", payload={"claim": "cache"})
    flag, archive = tidy("archive_claim_value", **MYSQL)
    assert "unspent flag" in refusal(agent, archive)
    assert "Operation 2" in refusal(agent, flag, archive, archive)

    [raised] = apply(agent, flag)
    [waiting] = agent.call("attention_list")["flags"]
    assert (waiting["id"], waiting["reason"]) == (raised["id"], "looks stale")
    spend = {"provenance": f"attention:{raised['id']}"}
    other = archive | spend | {"payload": MYSQL | {"claim": "cache", "value": "Redis"}}
    assert "something else" in refusal(agent, other)
    apply(agent, archive | spend)
    assert statuses(agent) == {"MySQL": "archived", "Redis": "active"}
    assert values(elsewhere) == ["MySQL"]
    assert agent.call("attention_list")["flags"] == []
    assert "unspent flag" in refusal(agent, other)


def test_an_aspect_or_a_link_is_archived_without_its_neighbours(agent):
    source, _ = learn(agent, "MySQL and Redis")
    learn(agent, "Fargate", payload={"aspect": "hosting"})
    link = {"entity": "billing-api", "type": "uses"}
    quote = "runs on MySQL and Redis"
    apply(agent, *(cite("create_link", source, quote, to=to, **link) for to in ("MySQL", "Redis")))
    apply(agent, *tidy("archive_aspect", entity="billing-api", aspect="storage"))
    apply(agent, *tidy("archive_link", entity="billing-api", to="MySQL"))
    known = agent.call("knowledge_expand", entity="billing-api")
    assert [each["value"] for each in known["claims"]] == ["Fargate"]
    assert [each["to"] for each in known["links"]] == ["Redis"]


def test_duplicates_are_reported_and_a_merge_joins_their_slots(agent):
    learn(agent, "MySQL", payload={"entity": "the billing APIs"})
    learn(agent, "PostgreSQL 16")
    [finding] = agent.call("knowledge_hygiene_report")["findings"]
    assert finding["entities"] == ["billing-api", "the billing APIs"]
    apply(agent, *tidy("merge_entities", entity="billing-api", aliases=["the billing APIs"]))
    assert statuses(agent, "the billing APIs") == {"MySQL": "superseded", "PostgreSQL 16": "active"}
    assert [each["name"] for each in agent.call("knowledge_tree")["entities"]] == ["billing-api"]
    assert agent.call("knowledge_hygiene_report")["findings"] == []
    learn(agent, "SQLite", payload={"entity": "the billing APIs"})
    assert values(agent) == ["SQLite"]


def test_archiving_what_is_pinned_waits_for_a_person(agent, person):
    learn(agent, "MySQL", pinned=True)
    archive = tidy("archive_entity", entity="billing-api")
    _, proposal = apply(agent, *archive)
    assert ([item["id"] for item in proposals(agent)], values(agent)) == (
        [proposal["id"]],
        ["MySQL"],
    )
    person.call("review_decide", ids=[proposal["id"]], approve=False)
    assert apply(agent, *archive)[1]["result"] == "rejected"
    assert (proposals(agent), agent.call("attention_list")["flags"]) == ([], [])
    person.call("review_decide", ids=[proposal["id"]], approve=True, overrule=True)
    assert statuses(agent) == {"MySQL": "archived"}


def test_an_agent_cannot_tidy_anothers_claims(signet, agent):
    learn(signet.client("reviewer"), "MySQL")
    assert values(agent) == ["MySQL"]
    assert "scope_mismatch" in refusal(agent, *tidy("archive_entity", entity="billing-api"))


def test_the_attention_queue_is_bounded(agent):
    source, _ = learn(agent, "MySQL")
    keys = [{"claim": f"key {n}"} for n in range(MOST_OPEN_FLAGS)]
    apply(agent, *(claim(source, "runs on MySQL", "MySQL", payload=key) for key in keys))
    first, *_ = apply(agent, *(tidy("flag", **MYSQL | key)[0] for key in keys))
    one_more = tidy("flag", **MYSQL)[0]
    assert "flags are open" in refusal(agent, one_more)
    apply(agent, {"operation": "decline_attention", "provenance": first["id"]}, one_more)
    assert agent.call("attention_list")["total"] == MOST_OPEN_FLAGS
