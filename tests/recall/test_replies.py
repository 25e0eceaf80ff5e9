"""A search's reply is small, shows the words that matched, and says how to get more."""

import json

from tests.capture.chats import import_files, neutral

FILLER = "The shelves were dusted and the floor was swept once more. " * 9


def test_default_replies_are_a_few_kilobytes_in_both_forms(agent, tmp_path):
    turns = [f"{FILLER}The kiln reached cone {n} by noon. {FILLER * 3}" for n in range(4)]
    sessions = [neutral(f"s{n}", *(f"{n}: {turn}" for turn in turns)) for n in range(12)]
    (tmp_path / "old.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in sessions))
    import_files(agent, tmp_path / "old.jsonl")

    for tool, field in (("memory_search", "hits"), ("session_search", "sessions")):
        reply = agent.leader.call(tool, {"query": "kiln cone"})
        found, notes = reply.result[field], reply.result["notes"]
        assert len(found) == 10
        assert len(reply.text) < 4500
        assert len(json.dumps(reply.result)) < 6500
        assert all("The kiln reached cone" in json.dumps(each) for each in found)
        assert all(note in reply.text for note in notes)
        assert all(word in " ".join(notes) for word in ("`limit`", "memory_get", "Only keywords"))

    many, few = (agent.call("memory_search", query="kiln cone", limit=n)["hits"] for n in (10, 2))
    assert len(few[1]["content"]) > 2 * len(many[1]["content"])
