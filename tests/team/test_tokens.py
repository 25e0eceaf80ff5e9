"""`signet token`, and the project that a token or a request names."""

import json
import subprocess
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from signet_mcp.core.projects import project_key
from signet_mcp.features.team.feature import parse_expiry
from tests.support.disk import files_holding
from tests.support.product import eventually
from tests.support.team import HttpServer, Member


def test_a_token_is_shown_once_and_stored_nowhere(signet, http_server, agent):
    made = signet.json("token", "create", "ana-laptop", "--agent", "ana", "--expires", "90d")
    token = made.pop("token")
    Member(http_server, token).store(f"Otters nap, and my Signet is at {token} today")

    [listed] = signet.json("token", "list")["tokens"]

    assert listed.pop("last_used_at") and listed == made
    assert (made["agent"], made["role"], made["status"]) == ("ana", "agent", "active")
    assert files_holding(signet, "Otters nap") and files_holding(signet, token[7:]) == []
    assert signet.workspace.tokens.stat().st_mode & 0o077 == 0
    assert signet.run("token", "create", "ci").stdout.startswith("sig_sk_")
    assert "revoke ci" in signet.refusal("token", "create", "ci")


def test_revoking_is_immediate_and_survives_a_restore(signet, http_server, home):
    ana, bo = http_server.member("ana", name="ana-laptop"), http_server.member("bo")
    saved = bo.store("Otters nap")
    assert ana.mcp("ping").status_code == 200
    signet.json("backup", "--output", home / "before.duckdb")
    signet.json("export", "--output", home / "export.jsonl")

    signet.json("token", "revoke", "ana-laptop")

    assert ana.mcp("ping").status_code == 401
    signet.json("restore", home / "before.duckdb", "--yes")
    assert "revoked" in ana.send("whoami").json()["error"]
    assert bo.search("otters") == [saved]
    hashes = [token["hash"] for token in json.loads(signet.workspace.tokens.read_text())]
    copies = (home / "export.jsonl").read_bytes() + (home / "before.duckdb").read_bytes()
    assert b"Otters nap" in copies and not any(each.encode() in copies for each in hashes)
    assert http_server.member("ana", name="ana-laptop").call("whoami")["agent"] == "ana"
    assert ana.send("whoami").status_code == 401


@pytest.mark.parametrize("method", ["tools/call", "tools/list", "ping", "no/such/method"])
def test_the_first_request_after_a_revocation_gets_401_and_does_nothing(server, method):
    name = method.replace("/", "-")
    kim = server.member(name, name=name)
    saved = kim.store("Otters nap")
    server.signet.client().call("token_revoke", name=name)

    response = kim.mcp(method, name="memory_store", arguments={"content": "Herons wade"})

    assert response.status_code == 401 and "revoked" in response.text
    assert server.signet.client(name).listed() == [saved]


def test_an_expired_token_is_refused(server):
    lasting, brief = server.member("ana", expires="1h"), server.member("ana", expires="2s")

    eventually(lambda: "expired" in brief.send("whoami").text)

    assert (brief.mcp("ping").status_code, lasting.mcp("ping").status_code) == (401, 200)


@given(st.text() | st.from_regex(r"\d{1,9}[smhdwy]?") | st.datetimes().map(datetime.isoformat))
def test_an_expiry_is_a_moment_or_a_refusal(text):
    with suppress(ValueError):
        assert parse_expiry(text).tzinfo == UTC


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("create a/b", "cannot name a token"),
        ("create ci --agent ../ana", "cannot name an agent"),
        ("create ci --expires soon", "like 90d"),
        ("create ci --expires 2020-01-01", "has passed"),
        ("revoke nobody", "signet token list"),
    ],
)
def test_a_mistake_is_refused_in_one_line(server, words, advice):
    assert advice in server.signet.refusal("token", *words.split())


def test_a_named_agent_cannot_make_itself_a_token(server):
    words = ["token", "create", "mine", "--agent", "default"]
    assert "Only a person" in server.signet.refusal(*words, env={"SIGNET_AGENT_ID": "reviewer"})


def test_a_damaged_token_file_lets_nobody_in_and_stops_nothing_local(signet, http_server, agent):
    ana = http_server.member("ana")
    signet.workspace.tokens.write_text("{")
    signet.stop()

    assert "damaged" in ana.send("whoami").json()["error"]
    assert agent.store("Otters nap")


def test_a_project_s_admin_manages_only_its_tokens(server):
    outside = server.member("cy", name="outside")
    inside = server.member("dee", name="inside", project="mill")
    admin = server.member("eli", "admin", name="miller", project="mill")

    assert [each["name"] for each in admin.call("token_list")["tokens"]] == ["inside", "miller"]
    assert admin.send("token_revoke", {"name": "outside"}).status_code == 400
    admin.call("token_revoke", name="inside")
    assert [each.send("whoami").status_code for each in (outside, inside)] == [200, 401]


def test_a_token_with_a_project_reaches_no_other(server):
    anywhere = server.member("fay")
    held = server.member("fay", project="git@example.com:Acme/shop.git")
    other = anywhere.store("The bank's vault opens at nine", project="example.com/acme/bank")
    own = held.store("The shop opens at ten")
    citing = {"source_ref": other, "quote": "The bank's vault opens at nine"}
    words = {"entity": "vault", "aspect": "hours", "claim": "opens", "value": "at nine"}
    operations = [{"operation": "add_claim_value", "payload": words, "evidence": [citing]}]

    assert held.search("opens", all_projects=True) == [own]
    assert held.search("opens", project="https://example.com/acme/shop") == [own]
    assert set(anywhere.search("opens")) == {own, other}
    for project in ("bank", "example.com/rival/shop", "unheard-of", "/etc"):
        assert held.send("memory_list", project=project).status_code == 403
        assert held.send("memory_list", {"project": project}).status_code == 403
        assert held.send("memory_store", {"content": "Hi", "project": project}).status_code == 403
    assert "No memory has id" in held.send("memory_forget", {"ids": [other], "reason": "x"}).text
    assert "scope_mismatch" in held.send("apply_ontology_ops", {"operations": operations}).text
    assert anywhere.call("apply_ontology_ops", operations=operations)["outcomes"]


def test_a_clone_here_and_a_key_from_elsewhere_are_one_project(server, home):
    (clone := home / "my-clone").mkdir()
    for words in ("init", "remote add origin git@example.com:acme/till.git"):
        subprocess.run(["git", *words.split()], cwd=clone, check=True, capture_output=True)
    saved = server.signet.client("gus", cwd=clone).store("The till closes at six")
    gus = server.member("gus")

    def found(project):
        sent = {"name": "memory_search", "arguments": {"query": "till"}}
        reply = gus.mcp("tools/call", headers={"Signet-Project": project}, **sent).json()
        return [hit["id"] for hit in reply["result"]["structuredContent"]["hits"]]

    assert found(project_key(clone)) == found("example.com/acme/till") == [saved]
    assert found("example.com/rival/till") == []


def test_a_path_is_never_looked_up_on_the_server(server, home):
    (folder := home / "ledger" / "books").mkdir(parents=True)
    subprocess.run(["git", "init", folder.parent], check=True, capture_output=True)
    saved = server.signet.client("hal", cwd=folder).store("The ledger is in pounds")
    hal = server.member("hal")

    assert hal.search("pounds", project=str(folder)) == []
    assert hal.search("pounds", project=r"C:\Users\hal\ledger") == [saved]
    assert "names no project" in hal.send("memory_list", {"project": ".."}).text


def test_members_of_a_project_can_message_each_other_and_the_host_is_not_listed(signet):
    with HttpServer(signet) as server:
        ana, bo, cy = (
            server.member(name, project=project)
            for name, project in [("ana", "app"), ("bo", "app"), ("cy", "bank")]
        )
        signet.serve("--harness", "codex").request("tools/call", name="memory_list")
        for member in (bo, cy):
            member.call("memory_list")

        [peer] = ana.call("agent_peers")["peers"]
        ana.call("agent_message_send", to=peer["address"], content="The build is green")

        [message] = bo.call("agent_message_inbox")["messages"]
        assert (message["sender"], message["content"]) == ("ana/other@app", "The build is green")
        seen_by_host = signet.client().call("agent_peers")["peers"]
        assert {each["project"] for each in seen_by_host} == {"app", "bank"}


def test_a_save_that_names_no_project_is_told_that_it_is_not_shared(server):
    ida, jo = server.member("ida"), server.member("jo")

    unnamed = ida.call("memory_store", content="The kiln is fired on Fridays")
    named = ida.call("memory_store", content="Glaze dries beside a kiln", project="pottery")

    assert "give `project`" in unnamed["warnings"][-1] and named["warnings"] == []
    assert jo.search("kiln") == [named["id"]]
