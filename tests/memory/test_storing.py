import pytest

from signet_mcp.errors import SignetError


def test_a_repeat_in_other_case_or_spacing_is_a_duplicate(agent):
    first = agent.store("Deploys go out on Tuesday")
    again = agent.call("memory_store", content="  deploys GO out\non tuesday. ")

    assert (again["id"], again["status"]) == (first, "duplicate")
    assert agent.listed() == [first]


def test_a_changed_fact_is_kept_and_points_at_the_one_it_may_replace(agent):
    agent.store("Lunch is at noon")
    old = agent.store("The database listens on port 5432")
    reply = agent.call("memory_store", content="The database listens on port 6543")

    assert reply["status"] == "stored"
    assert [similar["id"] for similar in reply["similar"]] == [old]
    assert f"supersedes={old}" in reply["warnings"][0]
    assert set(agent.search("database port")) == {old, reply["id"]}

    # Following that advice retires the old one, and adds no third.
    assert agent.store("The database listens on port 6543", supersedes=old) == reply["id"]
    assert agent.search("database port") == [reply["id"]]


def test_a_repeat_can_pin_and_tag_the_original(agent):
    first = agent.store("Never deploy on Friday", tags=["ops"])
    agent.store("critical: [release]: never deploy on Friday")

    shown = agent.call("memory_get", id=first)
    assert (shown["pinned"], shown["tags"], shown["importance"]) == (True, ["ops", "release"], 1)


def test_the_same_words_for_another_time_are_not_a_duplicate(agent):
    march = agent.store("Rotated the signing key", occurred_at="2026-03-01")
    june = agent.store("Rotated the signing key", occurred_at="2026-06-01")

    assert agent.listed() == [june, march]
    assert agent.store("Rotated the signing key", occurred_at="2026-06-01") == june


def test_prefixes_set_the_pin_and_tags_and_wording_suggests_the_type(agent):
    shown = agent.call("memory_get", id=agent.store("CRITICAL: [CI, Build]: We decided on uv"))

    assert shown["content"] == "We decided on uv"
    assert (shown["pinned"], shown["tags"], shown["type"]) == (True, ["ci", "build"], "decision")


def test_a_hint_finds_a_memory_that_shares_no_word_with_the_query(agent):
    saved = agent.store("Run make ship", hints=["how to release"])

    [hit] = agent.call("memory_search", query="release")["hits"]
    assert (hit["id"], hit["content"]) == (saved, "Run make ship")


def test_importance_fades_with_age_unless_pinned(agent):
    def current(content, **arguments):
        saved = agent.store(content, importance=0.8, **arguments)
        return agent.call("memory_get", id=saved)["current_importance"]

    assert current("New") == 0.8
    assert current("Old", occurred_at="2020-01-01") < 0.01
    assert current("Old but pinned", occurred_at="2020-01-01", pinned=True) == 1


def test_an_expired_fact_is_found_only_by_looking_back(agent):
    expired = agent.store("The freeze holds", valid_from="2020-01-01", valid_until="2020-01-31")
    lasting = agent.store("The freeze list is in the wiki")

    assert agent.search("freeze") == [lasting]
    assert expired in agent.search("freeze", now="2020-01-31T18:00:00Z")


def test_long_text_is_kept_whole_found_by_its_end_and_read_in_pages(agent):
    text = "Filler about nothing much. " * 2000 + "MAX_SHARD_SKEW is the knob."
    saved = agent.store(text)

    [hit] = agent.call("memory_search", query="MAX_SHARD_SKEW")["hits"]
    assert "MAX_SHARD_SKEW" in hit["content"] and hit["truncated"] and len(hit["content"]) < 1300
    pages, offset = [], 0
    while offset is not None:
        page = agent.call("memory_get", id=saved, offset=offset)
        pages.append(page["content"])
        offset = page.get("next_offset")
    assert "".join(pages) == text and len(pages) > 1


def test_bad_input_names_its_cause_and_loses_nothing(agent):
    kept = agent.store("Still here")
    nested = []
    for _ in range(120):
        nested = [nested]
    cases = [
        ({"content": " \n"}, "blank"),
        ({"content": "critical: [a]:"}, "Nothing is left"),
        ({"content": "x" * (1024 * 1024 + 1)}, "1 MB"),
        ({"content": "é" * 600_000}, "1 MB"),
        ({"content": "x" * 20_000_000}, "1 MB"),
        ({"content": "a \ud800 b"}, "lone surrogate"),
        ({"content": "x", "occurred_at": "2026-02-30"}, "not a date"),
        ({"content": "x", "occurred_at": "03/04/2026"}, "like 2026-03-01"),
        ({"content": "x", "occurred_at": "0001-01-01T00:00+05:00"}, "not a date"),
        ({"content": "x", "valid_from": "2026-02-01", "valid_until": "2026-01-01"}, "swap"),
        ({"content": "x", "importance": 7}, "`importance`"),
        ({"content": "x", "importance": float("nan")}, "`importance`"),
        ({"content": "x", "supersedes": "m_nothing"}, "No memory has id"),
        ({"content": "x", "tgas": "a"}, "Unknown argument `tgas`"),
        ({"content": "x", "hints": nested}, "100 levels"),
        ({}, "Missing argument `content`"),
    ]
    for arguments, cause in cases:
        with pytest.raises(SignetError, match=cause):
            agent.call("memory_store", **arguments)
    assert agent.listed() == [kept]


def test_a_date_that_means_never_is_accepted(agent):
    saved = agent.store("Holds for good", valid_until="9999-12-31")

    assert agent.call("memory_get", id=saved)["valid_until"] == "9999-12-31T23:59:59Z"


def test_frozen_memory_refuses_every_change_and_still_answers(signet, agent):
    saved, gone = agent.store("The cache is Redis"), agent.store("Something to forget")
    agent.call("memory_forget", ids=[gone], reason="test")
    signet.configure("frozen", True)

    for operation, arguments in {
        "memory_store": {"content": "New"},
        "memory_modify": {"id": saved, "reason": "r", "pinned": True},
        "memory_forget": {"ids": [saved], "reason": "r"},
        "memory_recover": {"id": gone},
        "memory_feedback": {"ratings": {saved: 1}},
        "agent_set": {"name": "other"},
    }.items():
        with pytest.raises(SignetError, match="frozen"):
            agent.call(operation, **arguments)
    assert agent.search("cache") == [saved]
    assert agent.call("memory_get", id=saved)["access_count"] == 0

    signet.configure("frozen", False)
    assert agent.store("New") in agent.listed()
