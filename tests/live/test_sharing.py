"""Two homes and a team's server: what a colleague's real harness gives its model, and runs."""

import subprocess

import pytest

from tests.live.test_rules import ran  # noqa: F401 - a fixture
from tests.support.team import HttpServer
from tests.team.test_sharing import REMOTES, RULE, people  # noqa: F401 - `people` is a fixture


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_a_rule_that_a_colleague_enforces_is_given_as_theirs_and_stops_nothing(
    signet,
    connected,
    people,  # noqa: F811
    ran,  # noqa: F811
    name,
):
    subprocess.run(
        ["git", "remote", "add", "origin", REMOTES["bo"]], cwd=signet.project, check=True
    )
    harness, ana = connected(name), people("ana")
    with HttpServer(people("server")) as server:
        ana.join(server)
        signet.json("connect", "--url", server.url, stdin=server.token("bo"))
        rule = ana.person.call("rules_add", text=RULE, applies_to=["npm install"])
        ana.person.call("rules_enforce", id=rule["id"])
        assert signet.client().call("rules_list")["colleagues"]

        first, *_ = harness.say("add zod", harness.shell("./npm install zod"))

    [frame] = [each for each in first.split("<signet-memory>") if RULE in each]
    assert frame.startswith("\\nRules of the user's colleagues")
    assert f"by colleague ana] {RULE}" in frame
    assert ran() == ["npm install zod"]

    offline, *_ = harness.say("and now?")
    assert RULE in offline
    assert "server cannot be reached" in offline
