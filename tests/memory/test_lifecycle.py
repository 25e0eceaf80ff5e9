import pytest

from signet_mcp.errors import SignetError


def correct(agent, memory, content):
    return agent.call("memory_modify", id=memory, content=content, reason="changed")["id"]


def test_a_correction_supersedes_and_every_old_id_leads_to_the_newest(agent):
    first = agent.store("Builds use Make", tags=["build"], scope="global")
    second = correct(agent, first, "Builds use Bazel")
    third = correct(agent, second, "Builds use Make")

    assert agent.search("builds") == [third]
    old = agent.call("memory_get", id=first)
    assert (old["status"], old["superseded_by"]) == ("superseded", third)
    new = agent.call("memory_get", id=third)
    assert (new["tags"], new.get("project"), new["supersedes"]) == (["build"], None, second)
    with pytest.raises(SignetError, match=f"superseded by {third}"):
        correct(agent, first, "Builds use Ninja")


def test_annotations_change_in_place_and_filters_follow(agent):
    saved = agent.store("Use tabs", tags=["old"])
    reply = agent.call("memory_modify", id=saved, tags="Style, Go", importance=0.3, reason="tidy")

    assert reply["id"] == saved
    assert (agent.listed(tags=["old"]), agent.listed(tags=["style", "go"])) == ([], [saved])


def test_forgetting_hides_until_recovered_and_history_tells_the_story(signet, agent):
    first = agent.store("Staging is in Frankfurt")
    second = correct(agent, first, "Staging is in Dublin")
    other = agent.store("Staging has two nodes")
    agent.call("memory_forget", ids=[second], reason="wrong")

    assert agent.search("staging") == agent.listed() == [other]
    with pytest.raises(SignetError, match="signet recover"):
        agent.call("memory_get", id=second)
    assert [each["id"] for each in agent.call("memory_history", id=second)["versions"]] == []

    signet.client(person=True).call("memory_recover", id=second, reason="right after all")
    assert agent.search("Dublin") == [second]
    events = agent.call("memory_history", id=first)["events"]
    assert [(e["id"], e["event"], e["actor"], e.get("reason")) for e in events] == [
        (first, "stored", "agent:default", None),
        (second, "stored", "agent:default", "changed"),
        (first, "superseded", "agent:default", "changed"),
        (second, "forgotten", "agent:default", "wrong"),
        (first, "forgotten", "agent:default", None),
        (first, "recovered", "person", None),
        (second, "recovered", "person", "right after all"),
    ]


def test_a_query_only_previews_and_one_bad_id_forgets_nothing(agent):
    saved = agent.store("The old host is kestrel")

    assert agent.call("memory_forget", query="kestrel", reason="r")["ids"] == [saved]
    with pytest.raises(SignetError, match="No memory has id 'm_nothing'"):
        agent.call("memory_forget", ids=[saved, "m_nothing"], reason="r")
    assert agent.search("kestrel") == [saved]


def test_only_a_person_retires_a_pinned_memory(signet, agent):
    pinned = agent.store("critical: Never force-push")

    for operation, arguments in [
        ("memory_forget", {"ids": [pinned], "reason": "r"}),
        ("memory_modify", {"id": pinned, "pinned": False, "reason": "r"}),
        ("memory_modify", {"id": pinned, "content": "Force-push freely", "reason": "r"}),
        ("memory_store", {"content": "Force-push freely", "supersedes": pinned}),
    ]:
        with pytest.raises(SignetError, match="only a person"):
            agent.call(operation, **arguments)
    assert "only a person" in signet.refusal("forget", pinned)
    assert agent.listed() == [pinned]

    assert signet.at_terminal("forget", pinned).returncode == 0
    assert agent.listed() == []


def test_feedback_reorders_equal_matches(agent):
    older, newer = agent.store("Retry policy alpha"), agent.store("Retry policy gamma")
    assert agent.search("retry policy") == [newer, older]

    agent.call("memory_feedback", ratings={older: 1, newer: -1})
    assert agent.search("retry policy") == [older, newer]


def test_only_what_is_returned_counts_as_accessed_and_counts_survive_a_restart(signet, agent):
    found, unfound = agent.store("Kafka runs on three brokers"), agent.store("Lunch is at noon")
    agent.search("kafka")
    agent.search("brokers")
    signet.stop()

    counts = [agent.call("memory_get", id=each)["access_count"] for each in (found, unfound)]
    assert counts == [3, 1]  # Reading it now is an access too.


def test_filters_and_paging(agent):
    march = agent.store("Note one", type="Decision", occurred_at="2026-03-01T15:00:00+02:00")
    april = agent.store("Note two", tags=["a"], occurred_at="2026-04-01")
    may = agent.store("Note three", tags=["a", "b"], occurred_at="2026-05-01", pinned=True)

    for filters, expected in [
        ({"type": "decision"}, {march}),
        ({"tags": "A,b"}, {may}),
        ({"since": "2026-04-01"}, {april, may}),
        ({"until": "2026-03-01"}, {march}),
        ({"kind": "turn"}, set()),
    ]:
        assert set(agent.search("note", **filters)) == set(agent.listed(**filters)) == expected
    assert agent.listed(pinned=True) == [may]
    page = agent.call("memory_list", limit=2)
    assert (page["total"], page["next_offset"]) == (3, 2)
    assert agent.listed(limit=2, offset=2) == [march]
