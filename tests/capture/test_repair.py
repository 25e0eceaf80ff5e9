"""History that the first release captured, read again.

`released/export.txt` is what that release stored of the transcripts beside it, after a dream and
after one turn (the landlord's) was forgotten. `released/rules` is another such pair.
"""

import pytest

from signet_mcp.features.knowledge.log import RULE
from tests.capture.chats import import_files, said, stored_actions, turns
from tests.support.product import eventually
from tests.transcripts.samples import FIXTURES

RELEASED = FIXTURES / "released"
TYPED = [
    *("I prefer spaces over tabs.", "Leave the ledger alone", "Lint it too", "Tidy the cart"),
    *("Use pnpm, never npm", "We use Redis for caching."),
]


@pytest.fixture
def old_store(signet):
    signet.json("import", "memories", RELEASED / "export.txt")


def typed(agent):
    rows = [agent.call("memory_get", id=turn["id"]) for turn in turns(agent)]
    return sorted(row["content"] for row in rows if row["origin"] == "user")


def beliefs(agent):
    found = (
        agent.call("knowledge_list_claims", entity=name, project="shop")
        for name in ("user", "shop")
    )
    claims = [claim for each in found for claim in each["claims"]]
    return sorted(claim["value"] for claim in claims if claim["aspect"] != RULE)


def test_words_and_claims_are_put_right_and_nothing_is_doubled_or_unforgotten(
    signet, agent, old_store
):
    assert beliefs(agent) == ["MongoDB", "Redis", "tabs"]
    assert stored_actions(signet)["Bash: npm i eslint"].outcome == "unknown"
    assert import_files(agent, RELEASED)["corrected"] == 4
    signet.json("dream")
    assert typed(agent) == TYPED
    assert beliefs(agent) == ["Redis", "spaces"]
    repaired = said(agent)
    assert len(set(repaired)) == len(repaired) == 14
    assert not any("landlord" in text for text in repaired)
    again = import_files(agent, RELEASED)
    assert (again["turns"], again["corrected"], said(agent)) == (0, 0, repaired)
    actions = stored_actions(signet)
    assert (actions["Bash: pytest"].exit_code, actions["Bash: pytest"].branch) == (1, "cart")
    assert actions["Bash: npm i eslint"].outcome == "refused"


def test_forgetting_a_session_covers_both_readings_of_it(signet, agent, old_store):
    agent.call("session_forget", session_key="neutral", reason="test")
    import_files(agent, RELEASED)
    assert "Tidy the cart" not in said(agent) and "Use pnpm, never npm" in said(agent)
    before = said(agent)
    agent.call("session_forget", session_key="team", reason="test")
    log = signet.run("export").stdout
    assert "teammate-message" not in log and "Redis" in log
    agent.call("session_recover", session_key="team", reason="test")
    assert said(agent) == before


def test_a_new_store_gets_the_same_words_without_the_boilerplate(agent):
    assert import_files(agent, RELEASED)["corrected"] == 0
    assert typed(agent) == sorted([*TYPED, "My landlord is raising the rent in May"])
    assert not any("notification" in text or "MongoDB" in text for text in said(agent))


def test_a_rule_that_a_teammate_seemed_to_take_back_stands_again(signet, agent):
    def rules(status):
        return [r["text"] for r in agent.call("rules_list", status=status, project="shop")["rules"]]

    signet.json("import", "memories", RELEASED / "rules" / "export.txt")
    eventually(lambda: rules("active") == ["From now on, always use npm in this repo."])
    import_files(agent, RELEASED / "rules" / "team.txt")
    assert rules("active") == rules("all") == ["From now on, never use npm in this repo."]
