"""Forgotten stays forgotten, until a person says otherwise."""

import duckdb
import pytest

from signet_mcp.errors import SignetError
from tests.support.product import eventually

WORDING = "The staging database lives on the kestrel host"
FILLER = "Builds run nightly, and their logs are kept for a week. " * 20


def forget(client, *ids):
    return client.call("memory_forget", ids=list(ids), reason="no longer true")


def test_the_wording_is_withheld_in_past_text_until_it_is_recovered(agent):
    saved, other = agent.store(WORDING), agent.store("The kestrel host has two disks")
    short = agent.store("Note: the ｓｔａｇｉｎｇ ｄａｔａｂａｓｅ lives on the KESTREL host!")
    long = agent.store(f"{FILLER}\n\n{WORDING}.\n\n{FILLER}")

    assert forget(agent, saved)["warnings"] == ["The same wording is now withheld in 2 other rows."]
    assert agent.search("kestrel") == [other]
    content = agent.call("memory_get", id=long)["content"]
    assert "[withheld: forgotten]" in content and "nightly" in content and "kestrel" not in content
    with pytest.raises(SignetError, match="repeats wording that was forgotten"):
        agent.call("memory_get", id=short)
    assert agent.call("review_list")["items"] == []

    agent.call("memory_recover", id=saved)
    assert set(agent.search("kestrel")) == {saved, other, short, long}


def test_the_wording_cannot_be_saved_again_even_after_a_restart(signet, agent):
    saved, other = agent.store(WORDING), agent.store("The kestrel host has two disks")
    forget(agent, saved)
    signet.stop()

    for operation, arguments in [
        ("memory_store", {"content": f"critical: As I said, {WORDING.upper()}."}),
        ("memory_store", {"content": "Where is staging?", "hints": [WORDING]}),
        ("memory_modify", {"id": other, "content": WORDING, "reason": "r"}),
    ]:
        with pytest.raises(SignetError, match=f"forgotten with {saved}"):
            agent.call(operation, **arguments)
    moved = agent.store("The staging database lives on the osprey host")
    assert agent.listed() == [moved, other]


def test_a_tombstone_has_its_memorys_scope(signet, agent, home):
    (home / "other").mkdir()
    elsewhere, scout = signet.client(cwd=home / "other"), signet.client("scout")
    forget(agent, agent.store(WORDING), agent.store("Tabs are better", scope="global"))

    assert elsewhere.store(WORDING) and scout.store(WORDING)
    assert elsewhere.store("Tabs are better in Makefiles than spaces")
    with pytest.raises(SignetError, match="forgotten"):
        elsewhere.store("tabs are better!")


def test_merging_projects_extends_their_tombstones(signet, agent, home):
    (home / "other").mkdir()
    elsewhere = signet.client(cwd=home / "other")
    echo, plain = elsewhere.store(WORDING), elsewhere.store("Lunch is at noon")
    forget(agent, agent.store(WORDING))
    assert elsewhere.listed() == [plain, echo]

    assert signet.at_terminal("project", "merge", "other", "app").returncode == 0
    signet.stop()

    eventually(lambda: agent.call("status")["counts"]["withheld"] == 1)
    assert agent.listed() == [plain]


def test_only_a_person_overrides_or_lifts_a_tombstone(signet, agent):
    first, second = agent.store(WORDING), agent.store("Tabs are better")
    forget(agent, first, second)

    assert "Only a person" in signet.refusal("remember", WORDING, "--force")
    assert "Only a person" in signet.refusal("tombstone", "lift", second)
    assert signet.at_terminal("remember", WORDING, "--force").returncode == 0
    assert [each["id"] for each in signet.json("tombstone", "list")["tombstones"]] == [second]
    assert signet.at_terminal("tombstone", "lift", second).returncode == 0

    assert agent.store("Tabs are better") in agent.listed()
    assert len(agent.search("kestrel")) == 1
    last = agent.call("memory_history", id=second)["events"][-1]
    assert (last["event"], last["actor"]) == ("lifted", "person")


def test_an_agent_cannot_hide_a_pin_by_forgetting_its_words(signet, agent):
    pinned = agent.store(f"{WORDING}, and must stay there", pinned=True)

    [warning] = forget(agent, agent.store(WORDING))["warnings"]
    assert pinned in warning
    assert agent.listed() == [pinned]

    forget(signet.client(person=True), agent.store(WORDING))
    assert agent.listed() == []


def test_forgetting_an_old_version_spares_its_correction(agent):
    old = agent.store(WORDING)
    new = agent.store(f"{WORDING} until May", supersedes=old)

    forget(agent, old)

    assert agent.listed() == [new]


def test_the_preview_lists_what_would_be_withheld_too(signet, agent, home):
    (home / "other").mkdir()
    saved = agent.store(WORDING, scope="global")
    echo = signet.client(cwd=home / "other").store(f"Sam says {WORDING}", occurred_at="2026-01-01")

    preview = agent.call("memory_forget", query="kestrel", reason="r")

    assert (preview["ids"], [row["id"] for row in preview["related"]]) == ([saved], [echo])
    assert agent.listed() == [saved]


def test_a_person_can_choose_among_the_matches(signet, agent):
    gone, kept = agent.store(WORDING), agent.store("The kestrel host has two disks")

    signet.at_terminal("forget", "--query", "kestrel", typed=f"{gone}\n")

    assert agent.listed() == [kept]


def test_after_thirty_days_only_the_tombstone_and_history_remain(signet, agent):
    old, recent = agent.store(WORDING, hints=["where is it"]), agent.store("Lunch is at noon")
    forget(agent, old, recent)
    signet.stop()
    with duckdb.connect(signet.workspace.database) as database:
        database.execute("UPDATE evidence SET forgotten_at = now() - to_days(31 - 2 * number)")

    eventually(lambda: agent.call("memory_history", id=old)["events"][-1]["event"] == "purged")

    with pytest.raises(SignetError, match="cannot be recovered"):
        agent.call("memory_recover", id=old)
    with pytest.raises(SignetError, match="forgotten"):
        agent.store(WORDING)
    agent.call("memory_recover", id=recent)
    assert agent.search("lunch kestrel") == [recent]
    signet.stop()
    with duckdb.connect(signet.workspace.database) as database:
        texts = database.execute("SELECT content, hints FROM evidence ORDER BY number").fetchall()
    assert texts == [("", []), ("Lunch is at noon", [])]


def test_earlier_versions_are_forgotten_and_recovered_with_a_memory(agent):
    first = agent.store("Staging is on the heron host")
    second = agent.store("Staging is on the osprey host", supersedes=first)
    latest = agent.store(WORDING, supersedes=second)

    def readable():
        return [each["id"] for each in agent.call("memory_history", id=latest)["versions"]]

    preview = agent.call("forget_preview", id=latest)
    assert [each["id"] for each in preview["earlier_versions"]] == [second, first]
    [warning] = forget(agent, latest)["warnings"]
    assert first in warning and second in warning and readable() == []
    with pytest.raises(SignetError, match="was forgotten"):
        agent.call("memory_get", id=first)

    agent.call("memory_recover", id=latest)
    assert (readable(), agent.listed()) == ([first, second, latest], [latest])

    [warning] = forget(agent, second)["warnings"]
    assert f"stay until they are named by id: {first}" in warning
    assert readable() == [first, latest]


def test_the_preview_of_forgetting_an_old_version_is_what_happens(agent):
    old = agent.store(WORDING)
    new = agent.store(f"{WORDING} until May", supersedes=old)

    preview = agent.call("forget_preview", id=old)

    assert (preview["echoes"], preview["echo_count"]) == ([], 0)
    assert preview["warnings"] == forget(agent, old)["warnings"] != []
    assert agent.listed() == [new]
