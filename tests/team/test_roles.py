"""Every operation against every role, and texts that must not leave against every operation.

Operations come from the leader's registry, so a new one is tested by being registered.
"""

import json
import subprocess

import pytest

from signet_mcp.core.operation import ROLES
from signet_mcp.leader.registry import FEATURES
from signet_mcp.secrets.requests import REQUESTS as SECRET_TOOLS
from signet_mcp.transport.remote import REMOTE, TOKEN_ROLES
from tests.capture.chats import import_files, neutral
from tests.safety.test_canaries import (  # noqa: F401 - `planted` is a fixture
    ORDINARY,
    VAULT,
    canaries_in,
    planted,
)
from tests.support.arguments import arguments_for
from tests.support.team import HttpServer

OPERATIONS = {op.name: op for feature in FEATURES for op in feature.all_operations}
OFFERABLE = {name for name, operation in OPERATIONS.items() if operation.remote}
# The least role of each one that is offered. Opening another is a decision, so it is made twice.
OFFERED = {
    "readonly": """
        agent_message_inbox agent_peers attention_list entity_resource explain_search file_history
        forget_preview knowledge_contradictions knowledge_expand knowledge_hygiene_report
        knowledge_list_claims knowledge_tree memory_get memory_history memory_list memory_search
        prompt_dream prompt_handoff prompt_recall prompt_remember prompt_session_start rules_list
        rules_replay runbook_read search_evidence session_get session_list session_search
        signet_explain_claim team_pull whoami""",
    "agent": """
        agent_message_ack agent_message_send apply_ontology_ops memory_feedback memory_forget
        memory_modify memory_recover memory_store rules_accept rules_add rules_retire team_push""",
    "operator": "status",
    "admin": "token_list token_revoke",
}


def allowed_for(role):
    return {name for each in ROLES[: ROLES.index(role) + 1] for name in OFFERED[each].split()}


def requests_of(name, texts):
    return arguments_for(OPERATIONS[name].request, texts)


def some_request(name):
    """One that is not offered is refused before its arguments are read."""
    return next(requests_of(name, ["word", "m_aaaaaaaaaaaaaa"])) if name in OFFERABLE else {}


@pytest.mark.parametrize("role", TOKEN_ROLES)
def test_a_role_may_call_what_each_operation_declares_and_nothing_else(server, role):
    member = server.member("default", role, working_in="shop")
    names = [*OPERATIONS, *SECRET_TOOLS, "status", "attach", REMOTE]

    statuses = {name: member.send(name, some_request(name)).status_code for name in names}

    assert set(statuses.values()) == {200, 400, 403}
    assert {name for name, status in statuses.items() if status != 403} == allowed_for(role)
    assert set(member.call("remote_operations")["operations"]) == allowed_for(role)


@pytest.mark.parametrize("role", TOKEN_ROLES)
def test_a_role_is_listed_the_tools_that_it_may_call_and_is_refused_the_rest(server, role):
    member = server.member("ana", role, project="shop")
    tools = {tool.operation.name: tool.operation for each in FEATURES for tool in each.tools}

    listed = {tool["name"] for tool in member.mcp("tools/list").json()["result"]["tools"]}

    assert listed == allowed_for(role) & set(tools)
    for name in {*tools, "token_list", "token_create"} - listed:
        reply = member.mcp("tools/call", name=name, arguments=some_request(name)).json()
        assert "error" in reply or "needs the role agent" in reply["result"]["content"][0]["text"]


def test_a_readonly_token_changes_nothing(server):
    writer, reader = server.member("cy", working_in="till"), server.member("cy", "readonly")
    saved = writer.store("The till closes at six")
    before = writer.call("memory_history", id=saved), server.signet.client().call("project_list")

    for name in OFFERABLE:
        for arguments in requests_of(name, [saved, "till"]):
            reader.send(name, arguments, project="a-new-project")

    after = writer.call("memory_history", id=saved), server.signet.client().call("project_list")
    assert after == before


def every_reply(member, texts):
    """Reads come first, while there is most to leak and nothing has been recovered."""
    for uri in ("signet://memory/", "signet://entity/", "signet://identity/", "signet://"):
        for text in (*texts, "status", "AGENTS.md", "MEMORY.md"):
            yield uri, text, member.mcp("resources/read", uri=uri + text).text
    for method in ("tools/call", "prompts/get"):
        yield from ((method, text, member.mcp(method, name=text).text) for text in texts)
    yield "status", {}, member.send("status").text
    names = sorted(OFFERABLE - {"token_revoke"})
    for name in sorted(names, key=lambda each: OPERATIONS[each].role != "readonly"):
        for arguments in requests_of(name, texts):
            response = member.send(name, arguments)
            assert response.status_code in (200, 400, 403), (name, arguments, response.text)
            yield name, arguments, response.text


@pytest.fixture
def unlimited(signet):
    signet.configure("server.requests_per_minute", 1_000_000)
    with HttpServer(signet, "--tools", "all") as running:
        yield running


def test_no_operation_gives_a_token_a_canary(planted, unlimited):  # noqa: F811
    member = unlimited.member("reader", "admin", working_in="app")

    found = {
        (name, json.dumps(arguments), word)
        for name, arguments, reply in every_reply(member, ["kiosk", VAULT, "chat", *planted[:7]])
        for word in canaries_in(reply)
    }

    assert [each for each in found if each[-1] != ORDINARY] == []
    assert found


@pytest.mark.parametrize("agent", ["ana", "default"])
def test_no_operation_gives_a_token_what_is_the_host_s_or_beyond_its_project(
    signet, home, unlimited, agent
):
    """The host's own agent may read the host's turns, but not a file or another project."""
    host, root = signet.client(), signet.workspace.root
    for name in ("AGENTS.md", "USER.md", "DREAMING.md", "agents/ana/DREAMING.md"):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("The kiosk's identity file says walrus")
    (signet.project / "kiosk.py").write_text("walrus = 1\n")
    git = ["git", "-c", "user.name=Host", "-c", "user.email=host@example.com"]
    for words in (["init"], ["add", "."], ["commit", "-m", "Paint the kiosk like a walrus"]):
        subprocess.run([*git, *words], cwd=signet.project, check=True, capture_output=True)
    (other := home / "code" / "walrus").mkdir()
    signet.serve("--harness", "codex", cwd=other).request("tools/call", name="memory_list")
    fact = {"entity": "kiosk", "aspect": "notes", "claim": "keeper", "value": "walrus"}
    writers = [signet.client(agent, cwd=other), signet.client("bo")]
    ids = [
        writer.store("The kiosk is kept by a walrus", structured=[fact], private=private)
        for writer, private in zip(writers, (False, True), strict=True)
    ]
    if agent != "default":
        chat = neutral("chat", "The kiosk was sold to a walrus") | {"cwd": str(signet.project)}
        (home / "chat.jsonl").write_text(json.dumps(chat))
        import_files(host, home / "chat.jsonl")
        ids += host.listed(kind="turn")
    ids += [c["id"] for c in writers[0].call("knowledge_list_claims", entity="kiosk")["claims"]]
    member = unlimited.member(agent, "admin", project=str(signet.project))
    member.store("The kiosk is painted turquoise")
    paths = ["kiosk.py", "../../.agents/USER.md", "~", "/"]

    replies = list(every_reply(member, ["kiosk", "chat", *paths, *ids]))

    assert [each for each in replies if "walrus" in each[-1] or str(home) in each[-1]] == []
    assert any("turquoise" in reply for *_, reply in replies)
    assert writers[0].call("memory_history", id=ids[0])["events"][-1]["event"] == "stored"
