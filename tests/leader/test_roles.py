"""Who may call an operation is declared with it, and dispatch holds every caller to that."""

import pytest

from signet_mcp.errors import SignetError
from signet_mcp.leader.registry import FEATURES
from tests.support.arguments import arguments_for

OPERATIONS = [operation for feature in FEATURES for operation in feature.all_operations]


def test_no_caller_runs_an_operation_above_its_role(signet, agent):
    above = {"default": ("person",), "reviewer": ("person", "admin")}
    refused = set()

    for name, roles in above.items():
        for operation in (each for each in OPERATIONS if each.role in roles):
            arguments = next(arguments_for(operation.request, ["anything"]))
            with pytest.raises(SignetError, match=r"^Only a person"):
                signet.client(name).call(operation.name, **arguments)
            refused.add(operation.name)

    assert {"tombstone_lift", "knowledge_confirm", "agent_set", "log_import"} <= refused


def test_a_named_agent_cannot_lift_its_isolation_or_an_exclusion(signet, agent):
    saved, reviewer = agent.store("Deploys need two approvals"), signet.client("reviewer")
    sharing = ("agent", "set", "reviewer", "--policy", "shared")

    assert "change what an agent may read" in signet.refusal(*sharing, "--agent", "reviewer")
    assert reviewer.listed() == []
    assert reviewer.call("project_exclude")["projects"][0]["excluded"]
    with pytest.raises(SignetError, match="captured again"):
        reviewer.call("project_exclude", excluded=False)

    assert signet.at_terminal(*sharing, "--agent", "reviewer").returncode == 0
    assert reviewer.listed() == [saved]
    assert not agent.call("project_exclude", excluded=False)["projects"][0]["excluded"]
