"""The floor under what the prompt hook injects. The coding memory measures it with the model."""

import json

from tests.capture.chats import import_files, neutral


def injected(signet, prompt):
    payload = json.dumps({"session_id": prompt, "cwd": str(signet.project), "prompt": prompt})
    return signet.run(
        "hook", "user-prompt-submit", "--harness", "claude-code", stdin=payload
    ).stdout


def test_a_routine_request_recalls_a_note_but_no_old_chatter(signet, agent, tmp_path):
    agent.store("Run the tests with `just check`.")
    agent.store("Thanks go in the changelog.")
    session = neutral(
        "a",
        "Now run the tests, and then run them again.",
        "I moved the kiln schedule to a cron job.",
    )
    (tmp_path / "old.jsonl").write_text(json.dumps(session) + "\n")
    import_files(agent, tmp_path / "old.jsonl")
    routine = injected(signet, "run the tests")
    assert "just check" in routine
    assert "again" not in routine
    assert "cron job" in injected(signet, "where is the kiln schedule?")
    assert "changelog" not in injected(signet, "ok, thanks")


def test_a_memory_rated_misleading_is_found_but_not_volunteered(signet, agent):
    wrong = agent.store("The kiln fires at noon.")
    agent.store("The kiln fires to cone six.")
    agent.call("memory_feedback", ratings={wrong: -1})
    volunteered = injected(signet, "fire the kiln")
    assert "cone six" in volunteered
    assert "noon" not in volunteered
    assert wrong in agent.search("fire the kiln")
